/* The one-way digest of a name. Saved models depend on every constant here.
 *
 * A name's fingerprint is Karp and Rabin's: the sum of (byte[i] + 1) * BASE^(n - 1 - i), modulo
 * 2^61 - 1. That of two texts joined follows from theirs, so a tagger never spells a name out.
 * A fingerprint can be inverted, and so the digest is the SipHash-2-4 of its eight bytes, least
 * significant first, under the key 00 01 ... 0f. */
#ifndef PRIOR_SSVM_DIGEST_H
#define PRIOR_SSVM_DIGEST_H

#include <stddef.h>
#include <stdint.h>

#define FINGERPRINT_PRIME (((uint64_t)1 << 61) - 1)
#define FINGERPRINT_BASE UINT64_C(0x243F6A8885A308D) /* the first 60 bits of pi's fraction */

typedef struct {
    uint64_t value;
    uint64_t shift; /* BASE^n */
} Fingerprint;

/* a * b + c modulo the prime, for a, b and c below 2^61 + 8. The result is so too, and may thus be
 * the remainder plus the prime. Since 2^61 is 1, the bits above the 61st are added to the rest. */
static inline uint64_t multiply_add_modulo(uint64_t a, uint64_t b, uint64_t c) {
    unsigned __int128 product = (unsigned __int128)(a << 2) * (b << 1);
    uint64_t sum = (uint64_t)(product >> 64) + ((uint64_t)product >> 3) + c;
    return (sum & FINGERPRINT_PRIME) + (sum >> 61);
}

static inline Fingerprint fingerprint_of(const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    const uint64_t square = multiply_add_modulo(FINGERPRINT_BASE, FINGERPRINT_BASE, 0);
    Fingerprint result = {0, 1};
    if (size % 2) result = (Fingerprint){bytes[0] + 1u, FINGERPRINT_BASE};
    /* Two bytes a step, which halves the chain of dependent multiplications. */
    for (size_t i = size % 2; i < size; i += 2) {
        uint64_t pair = multiply_add_modulo(bytes[i] + 1u, FINGERPRINT_BASE, bytes[i + 1] + 1u);
        result.value = multiply_add_modulo(result.value, square, pair);
        result.shift = multiply_add_modulo(result.shift, square, 0);
    }
    return result;
}

/* The fingerprint of a text that has the given one, followed by another text. */
static inline uint64_t followed_by(uint64_t value, Fingerprint next) {
    return multiply_add_modulo(value, next.shift, next.value);
}

static inline uint64_t rotate_left(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static inline __attribute__((always_inline)) void sip_rounds(uint64_t v[4], int count) {
    _Pragma("GCC unroll 4") for (int round = 0; round < count; round++) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate_left(v[1], 13) ^ v[0];
        v[3] = rotate_left(v[3], 16) ^ v[2];
        v[0] = rotate_left(v[0], 32);
        v[2] += v[1];
        v[0] += v[3];
        v[1] = rotate_left(v[1], 17) ^ v[2];
        v[3] = rotate_left(v[3], 21) ^ v[0];
        v[2] = rotate_left(v[2], 32);
    }
}

static inline __attribute__((always_inline)) uint64_t digest_of_fingerprint(uint64_t value) {
    const uint64_t key0 = UINT64_C(0x0706050403020100), key1 = UINT64_C(0x0f0e0d0c0b0a0908);
    const uint64_t length = (uint64_t)8 << 56;
    uint64_t v[4] = {
        key0 ^ UINT64_C(0x736f6d6570736575), key1 ^ UINT64_C(0x646f72616e646f6d),
        key0 ^ UINT64_C(0x6c7967656e657261), key1 ^ UINT64_C(0x7465646279746573),
    };
    value = value >= FINGERPRINT_PRIME ? value - FINGERPRINT_PRIME : value;
    v[3] ^= value;
    sip_rounds(v, 2);
    v[0] ^= value;

    v[3] ^= length;
    sip_rounds(v, 2);
    v[0] ^= length;

    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

#endif
