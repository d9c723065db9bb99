"""Small tools that know nothing of planning.

arrays             names for what arrays hold, and operations that NumPy lacks
keys               64-bit keys for states and rows, and keyed random numbers
key_table          a hash table over those keys
checks             checks of arguments, and the wording of their errors
row_independence   the check that an action does not read other people's rows
columns            a pandas column as floats, and back
wording            values, units and odds as a letter gives them
"""
