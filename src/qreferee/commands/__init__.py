"""What each command prints. The command line imports one only when it is called."""
