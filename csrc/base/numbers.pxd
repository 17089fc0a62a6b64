# Decimal numbers in and out: exact, fast, and the same in every locale.
from libc.math cimport fabs, isfinite
from libc.stdint cimport uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcpy

cdef extern from * nogil:
    """
    static const double EXACT_POWERS_OF_TEN[23] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    """
    const double EXACT_POWERS_OF_TEN[23]

cdef enum:
    NUMBER_ROOM = 32  # bytes that write_double and write_unsigned may use


cdef inline bint is_digit(char c) noexcept nogil:
    return <unsigned char> (c - 48) < 10


cdef inline const char* read_unsigned(const char* p, uint64_t* out) noexcept nogil:
    """Read digits and return the place after them; NULL if there are none, or on overflow."""
    cdef uint64_t value = 0, digit, tenth = (<uint64_t> -1) // 10
    if not is_digit(p[0]):
        return NULL

    while is_digit(p[0]):
        digit = p[0] - 48
        if value >= tenth and (value > tenth or digit > 5):
            return NULL
        value = value * 10 + digit
        p += 1

    out[0] = value
    return p


cdef inline double scaled(double value, int exponent) noexcept nogil:
    """Return value × 10^exponent with one rounding, for exponents within ±22."""
    if exponent < 0:
        return value / EXACT_POWERS_OF_TEN[-exponent]
    return value * EXACT_POWERS_OF_TEN[exponent]


cdef inline double convert_slowly(const char* p, const char* end, long exponent) noexcept nogil:
    """Call strtod on the digits without their point, the only part that a locale changes."""
    cdef char digits[832]
    cdef int n = 0
    cdef bint dropped = False
    while p < end:
        if is_digit(p[0]) and (n > 0 or p[0] != c'0'):
            if n < 800:
                digits[n] = p[0]
                n += 1
            else:
                exponent += 1
                dropped |= p[0] != c'0'
        p += 1

    # A last digit of 1 stands for all that were dropped, so that no tie is seen where none is.
    snprintf(digits + n, 32, "%de%ld", <int> dropped, exponent - 1)
    return strtod(digits, NULL)


cdef inline const char* read_double(const char* p, double* out) noexcept nogil:
    """Read a finite decimal number and return the place after it, or NULL.

    The text must end in something that is no part of a number.
    """
    cdef bint negative = p[0] == c'-', falling
    cdef uint64_t mantissa = 0, power = 0
    cdef long exponent = 0, n_digits = 0
    p += negative | (p[0] == c'+')

    cdef const char* first = p
    while is_digit(p[0]):
        mantissa = mantissa * 10 + (p[0] - 48)
        p += 1
    n_digits = p - first
    if p[0] == c'.':
        p += 1
        while is_digit(p[0]):
            mantissa = mantissa * 10 + (p[0] - 48)
            exponent -= 1
            p += 1
        n_digits -= exponent
    if n_digits == 0:
        return NULL

    cdef const char* last = p
    if p[0] == c'e' or p[0] == c'E':
        falling = p[1] == c'-'
        p = read_unsigned(p + 1 + (falling or p[1] == c'+'), &power)
        if p == NULL or power > 1000000000:
            return NULL
        exponent += -<long> power if falling else <long> power

    cdef double value
    # Both operands are exact here, so the one rounding is the right one (Clinger, 1990).
    if n_digits <= 19 and mantissa >> 53 == 0 and -22 <= exponent <= 22:
        value = scaled(<double> <long long> mantissa, exponent)
    else:
        value = convert_slowly(first, last, exponent)
        if not isfinite(value):
            return NULL
    out[0] = -value if negative else value
    return p


cdef inline int decimal_places(double value, int digits) noexcept nogil:
    """Return the places after the point at which a value has so many significant digits."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(double))
    cdef int binary_exponent = <int> ((bits >> 52) & 0x7FF) - 1023

    # 78913 / 2¹⁸ is log₁₀ 2, so this guess of the decimal exponent is right, or one too low.
    cdef int places = digits - 1 - ((binary_exponent * 78913) >> 18)
    if -22 <= places <= 22 and fabs(scaled(value, places)) >= EXACT_POWERS_OF_TEN[digits]:
        places -= 1
    return places


cdef inline double nearest_whole(double value) noexcept nogil:
    """Round a value below 2⁵¹ as rint does, but with no call. Near 1.5 × 2⁵², all are whole."""
    return (value + 6755399441055744.0) - 6755399441055744.0


cdef inline double round_to_digits(double value, int digits) noexcept nogil:
    """Round a value to at most 15 digits. One that is far from 1 stays as it is."""
    cdef int places = decimal_places(value, digits)
    if not -22 <= places <= 22:
        return value
    return scaled(nearest_whole(scaled(value, places)), -places)


cdef inline char* write_unsigned(char* out, uint64_t value, int width) noexcept nogil:
    """Write at least width digits, and return the place after them."""
    cdef uint64_t rest = value
    cdef int n = 0
    while rest:
        rest //= 10
        n += 1
    width = max(width, n)

    for n in range(width - 1, -1, -1):
        out[n] = <char> (48 + value % 10)
        value //= 10
    return out + width


cdef inline char* write_decimal(char* out, uint64_t mantissa, int places) noexcept nogil:
    """Write mantissa × 10^−places with exactly that many places, from 0 to 22."""
    cdef char* end = write_unsigned(out, mantissa, places + 1)
    cdef int i
    if places == 0:
        return end

    for i in range(places):
        end[-i] = end[-i - 1]
    end[-places] = c'.'
    return end + 1


cdef inline char* write_if_exact(char* out, double value, int digits) noexcept nogil:
    """Write a value that so many digits hold exactly, or else return NULL."""
    cdef int places = decimal_places(value, digits)
    if not 0 <= places <= 22:
        return NULL
    cdef double whole = nearest_whole(scaled(value, places))
    if scaled(whole, -places) != value:
        return NULL

    cdef uint64_t mantissa = <uint64_t> <long long> whole
    while places > 0 and mantissa % 10 == 0:
        mantissa //= 10
        places -= 1
    return write_decimal(out, mantissa, places)


cdef inline char* write_slowly(char* out, double value) noexcept nogil:
    """Write 17 digits with snprintf, and a point in place of the locale's mark of any length."""
    cdef char text[48]
    cdef int i
    for i in range(snprintf(text, 48, "%.17g", value)):
        if is_digit(text[i]) or text[i] == c'e' or text[i] == c'-' or text[i] == c'+':
            out[0] = text[i]
            out += 1
        elif (out - 1)[0] != c'.':
            out[0] = c'.'
            out += 1
    return out


cdef inline char* write_double(char* out, double value) noexcept nogil:
    """Write a finite value so that it reads back exactly, and return the place after it."""
    out[0] = c'-'
    out += value < 0
    value = fabs(value)

    cdef char* end = write_if_exact(out, value, 7)
    if end == NULL:
        end = write_if_exact(out, value, 15)
    if end == NULL:
        end = write_slowly(out, value)
    return end
