#include <zlib.h>

// inflateInit2 is a macro. Adding 32 to the window size accepts both a gzip and a zlib header.
static inline int inflateInitAnyHeader(z_stream *stream) { return inflateInit2(stream, MAX_WBITS + 32); }
