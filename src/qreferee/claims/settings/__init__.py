"""Claims that vary one setting of an arm."""
