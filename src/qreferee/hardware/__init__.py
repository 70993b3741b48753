"""Cloud and QPU jobs: what is asked for, what it costs, and the counts that come back."""
