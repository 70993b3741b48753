"""The layout of assembled code, which is one array of 64-bit words."""

WORDS = 10  # in an instruction: its opcode, then its operands

# The header's words. The first four say where the sections start, and where the last one ends.
BEFORE_ROWS, EACH_GROUP, AFTER_ROWS, END = range(4)
CLEARED = 4  # how many registers lie below register 0; they are zeroed for each group
OUTPUTS, COTANGENTS = 5, 6  # where the registers of those arrays' columns are listed
WEIGHT_ADJOINTS = 7
HEADER_WORDS = 8

(
    ADD, SUBTRACT, MULTIPLY, DIVIDE, SUM_OF_PRODUCTS, DIFFERENCE_OF_PRODUCTS, FUNCTION,
    CONSTANTS, CLEAR, ADD_SCALED, ADD_DOT, COLLECT, ADD_COLLECTED, AXIS, COMPOSE, ADD_TURNED_BACK,
    ADD_TANGENT, OUTER, OUTER_BACK, SWEEP, SWEEP_BACK, PERMUTE, SPARSE, DAMP, SPREAD, PHASES,
    PHASES_BACK, SQUARES, SQUARES_BACK, FOLD, UNFOLD, ADD_GATHERED, ADD_SCATTERED, OVERLAP,
    OVERLAP_BACK, ROOT, SPLIT, DIAGONAL,
) = range(38)  # fmt: skip

# The forms of an SU(2) matrix. The first three are rotations about one axis, at half the cost.
ABOUT_X, ABOUT_Y, ABOUT_Z, GENERAL = range(4)
# Sweeps also take a layer's shears, and on the way back its tangents with no undoing.
SHEARS, TANGENT_ONLY = 4, 5

FUNCTIONS = (
    "absolute", "sign", "floor", "ceil", "rint", "trunc", "cbrt", "exp", "expm1", "log",
    "log1p", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh", "arccosh",
    "arctanh", "power", "arctan2", "hypot", "minimum", "maximum", "mod", "less", "less_equal",
    "equal", "log2", "log10", "where",
)  # fmt: skip
(
    ABSOLUTE, SIGN, FLOOR, CEIL, RINT, TRUNC, CBRT, EXP, EXPM1, LOG,
    LOG1P, TAN, ARCSIN, ARCCOS, ARCTAN, SINH, COSH, TANH, ARCSINH, ARCCOSH,
    ARCTANH, POWER, ARCTAN2, HYPOT, MINIMUM, MAXIMUM, MOD, LESS, LESS_EQUAL,
    EQUAL, LOG2, LOG10, WHERE,
) = range(len(FUNCTIONS))  # fmt: skip
