"""Evidence in, verdicts out. Kinds of claim lie in folders by subject, around what they share."""
