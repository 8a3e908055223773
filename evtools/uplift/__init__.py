"""What profit does targeting cause, going by a randomized campaign?"""
