"""The names that C keeps for itself."""

import re

_KEYWORDS = """
alignas alignof asm auto bool break case char const constexpr continue default do double else enum
extern false float for goto if inline int linux long main nullptr register restrict return short
signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual
union unix unsigned void volatile while
"""
# Of math.h, with those that POSIX and GNU add. Each may also end in f or l.
_MATHS = """
a?(cos|sin|tan)(h|pi)? atan2(pi)? canonicalize cbrt ceil compoundn copysign drem erfc?
exp(2|10)?(m1)? [df](add|div|fma|mul|sqrt|sub) fabs fdim finite floor fma fm(ax|in)(imum\\w*)? fmod
fpclassify frexp u?fromfpx? [lt]?gamma hypot [il]?logb [jy][01n] ldexp l{0,2}(rint|round)
log(2|10)?(p1)? log1p modf nan nearbyint next(after|down|toward|up) pow[nr]? remainder remquo rootn
roundeven r?sqrt scalb(l?n)? sign(bit|gam) significand sincos trunc
c(abs|arg|exp|imag|log|onj|pow|proj|real|sqrt|a?(cos|sin|tan)h?)
is(finite|greater(equal)?|inf|less(equal|greater)?|nan|normal|unordered)
"""
# A function with such a name would replace the library's own when the program is linked.
_LIBRARY = """
abort l{0,2}(abs|div) (aligned_|c|m|re)alloc alloca atexit ato(f|i|ll?) bcmp bcopy bsearch bzero
clock exit explicit_bzero ffsl{0,2} f?(close|flush|open|read|seek|tell|write) f?(get|put)(c|char|s)
free getenv r?index
is(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)
mem(c?cpy|chr|cmp|move|pcpy|set) v?(f|s|sn)?(print|scan)f perror qsort raise s?rand(om)? remove
rename signal stpn?cpy strn?(casecmp|cat|cmp|cpy|dup|len) strl(cat|cpy) system time
to(ascii|lower|upper)
str(casestr|r?chr(nul)?|coll|c?spn|error|ftime|pbrk|sep|signal|str|tok|to(d|f|u?ll?|ld)|xfrm)
"""
_MACROS = r"NAN NULL INFINITY MAXFLOAT HUGE_VAL[FL]? (FP|M|MATH)_[A-Z0-9_]+ math_errhandling \w+_t"
_RESERVED = re.compile(
    "|".join(
        [
            *_KEYWORDS.split(),
            *_MACROS.split(),
            *(f"{each}[fl]?(_r)?" for each in _MATHS.split()),
            *(f"{each}(_[lr])?" for each in _LIBRARY.split()),
        ]
    )
)


def is_reserved(name: str) -> bool:
    return _RESERVED.fullmatch(name) is not None
