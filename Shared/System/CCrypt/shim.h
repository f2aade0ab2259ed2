#include <crypt.h>

// Swift cannot import a struct with arrays this long.
static inline int crypt_data_size(void) { return (int)sizeof(struct crypt_data); }
