"""Word representations learnt from the corpus."""
