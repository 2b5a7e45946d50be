"""What a run leaves behind: its folder, its card and its repository on the Hub."""
