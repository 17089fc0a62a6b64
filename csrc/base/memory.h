/* Zeroed, cache-line aligned memory for tables that are read at random. */
#ifndef PRIOR_SSVM_MEMORY_H
#define PRIOR_SSVM_MEMORY_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* calloc leaves untouched pages unmapped, so generous sizes cost nothing. Large blocks ask for
 * huge pages, which save most page faults and TLB misses. */
static inline void *allocate_zeroed(size_t size) {
    char *block = calloc(size + 128, 1);
    if (!block) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= (size_t)3 << 20)
        madvise((void *)(((uintptr_t)block + 4095) & ~(uintptr_t)4095), size - 4096, MADV_HUGEPAGE);
#endif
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

#endif
