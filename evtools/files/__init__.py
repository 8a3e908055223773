"""How does data come in from disk, and a result go out?"""
