# Words, a tiny shell library.
