"""Claims that check a measured or counted quantity against a bound."""
