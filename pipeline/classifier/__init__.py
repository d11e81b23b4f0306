"""Linear SVMs over several views of a document."""
