/* Zeroed, cache-line aligned memory for tables that are read at random. */
#ifndef PRIOR_SSVM_MEMORY_H
#define PRIOR_SSVM_MEMORY_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#define HUGE_PAGES_FROM ((size_t)3 << 20)

/* calloc leaves untouched pages unmapped, so generous sizes cost nothing. Large blocks ask for
 * huge pages, which save most page faults and TLB misses. */
static inline void *allocate_zeroed(size_t size) {
    char *block = calloc(size + 128, 1);
    if (!block) return NULL;

#ifdef MADV_HUGEPAGE
    if (size >= HUGE_PAGES_FROM) {
        uintptr_t first_page = ((uintptr_t)block + 4095) & ~(uintptr_t)4095;
        madvise((void *)first_page, size - 4096, MADV_HUGEPAGE);
    }
#endif

    /* The block's own address is kept just before the aligned one. */
    char **aligned = (char **)(((uintptr_t)block + 64) & ~(uintptr_t)63);
    aligned[-1] = block;
    return aligned;
}

static inline void release(void *aligned) {
    if (aligned) free(((char **)aligned)[-1]);
}

/* Gives the system back what has been freed, where the C library would keep it. */
static inline void return_freed_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* GCC takes a function that only prefetches to do nothing, and drops the calls to it. The empty
 * statement counts as an effect. */
static inline void prefetch_line(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

#endif
