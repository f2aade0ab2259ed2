#include <sqlite3.h>
#include <stddef.h>

// SQLITE_TRANSIENT is a cast, which Swift cannot import.
// A null pointer would bind NULL, so an empty blob gets one that points somewhere.
static inline int sqlite3_bind_blob_copy(sqlite3_stmt *statement, int index, const void *bytes, size_t count) {
    return sqlite3_bind_blob64(statement, index, count ? bytes : "", count, SQLITE_TRANSIENT);
}

// The allocation statistics put one global mutex around every malloc.
static inline int sqlite3_disable_memory_statistics(void) { return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }
