"""Which offer should each customer get, from one budget?"""
