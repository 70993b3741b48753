"""The learners behind the default challengers, built for many quick fits on one thread."""
