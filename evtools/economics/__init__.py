"""What does each outcome earn or cost?"""
