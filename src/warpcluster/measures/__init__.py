"""What each measure is: its parameters, its laws and its recurrence."""
