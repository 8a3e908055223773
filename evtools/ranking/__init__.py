"""How much of each class lies at or above any score?"""
