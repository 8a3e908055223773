"""What are decisions worth among more than two classes, or more than two actions?"""
