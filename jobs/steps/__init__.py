"""The steps that the jobs which write to a store are made of."""
