"""What does the chip do, by simulation alone or beside theory?"""
