"""Which of these new customers go on the list?"""
