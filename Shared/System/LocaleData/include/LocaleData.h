#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// CLDR's data on languages and on the names of time zones, and Unicode's on letters, from ICU. Any thread may call these.

/// A locale's parts in their standard spelling, with old codes replaced. A part that it lacks is empty.
typedef struct {
    char language[12];
    char script[8];
    char region[8];
    char variant[32];
    /// The script that it names, or else the usual one for its language and region.
    char likely_script[8];
} locale_parts;

/// Reads a language tag (`pt-BR`) or a locale id (`pt_BR@calendar=gregorian`).
/// False unless its language and its script are known ones.
bool locale_parse(const char *text, locale_parts *parts);

/// The position of the locale among `offered` that is closest to `wanted`; -1 if none is close enough to be read.
int32_t locale_closest(const locale_parts *wanted, const locale_parts *offered, int32_t count);

/// Writes UTF-8 text in its composed form, and as asked without letter case and accents.
/// Returns the number of bytes written, or -1 if they do not fit.
int32_t text_fold(const char *text, bool folds_case, bool removes_accents, char *output, int32_t capacity);

typedef void (*zone_name_visitor)(void *context, const char *name, const char *iana_name);

/// Visits each of Windows' zone names, such as `Tokyo Standard Time`.
void zone_names_of_windows(zone_name_visitor visit, void *context);

/// Visits each of CLDR's English names for a time, such as `Japan Standard Time` and `Pacific Time`.
void zone_names_in_english(zone_name_visitor visit, void *context);

#ifdef __cplusplus
}
#endif
