/* An allocator that timevar knows nothing of. */
#include <stddef.h>

void *__libc_malloc(size_t bytes);

void *malloc(size_t bytes) { return __libc_malloc(bytes); }
