"""Who gets what, when a campaign has rules that no threshold can keep?"""
