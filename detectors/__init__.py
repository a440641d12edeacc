"""Is it fishing, and with which gear?"""
