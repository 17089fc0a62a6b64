"""The numbers by which a table's layout is judged. "Over half" is written where it is used."""

# Shares of a sample. Real files have titles, comments and typing errors, so few tests ask for all.
NEARLY_ALL = 0.9
MOST = 0.8  # where the sample may be a handful of rows or sentences
MANY = 0.6  # where a test only has to beat the other readings
SOME = 0.3  # more than any corpus of tokens has of a thing that it rarely holds
COUNTING = 0.95  # of a counter's steps add one or restart; numbered tags come near NEARLY_ALL
RISING = 0.85  # of the steps of offsets rise; they fall at any sentence break that is not marked
STRAY = 0.1  # of a column's cells may be of another kind
LEAK = 0.02  # a column that leaves less of the label open is no honest feature
BEFORE_FAULT = 0.7  # the worth of steady rows before broken quoting: over MANY, so it is reported

# Sizes of a sample.
SYNTAX_LINES = 300  # settle the separator and the width
PREAMBLE_LINES = 8  # may come before each sentence
A_FEW_ROWS = 5  # may rise, differ or come in runs by chance
ENOUGH_ROWS = 10  # for a value that never returns to be odd
ENOUGH_TOKENS = 20  # for a column to be constant by design

# Counts of different values.
MOST_CLASSES = 100  # in a column that is taken for tags or classes unasked
FEWEST_WORDS = 30  # in a column that is taken for words by their variety alone
MORE_VARIED = 3  # words are at least so many times as varied as their tags

# Lengths.
PROSE_WORDS = 3  # a text has at least so many words, and a class or a heading at most
LONGEST_TAG = 20  # in characters
