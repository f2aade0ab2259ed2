#include "LocaleData.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

namespace {

/// Other marks, such as the vowel signs of Indian scripts, are part of a word's spelling.
bool is_accent(UChar32 character) {
    return u_charType(character) == U_NON_SPACING_MARK && u_hasBinaryProperty(character, UCHAR_DIACRITIC);
}

icu::UnicodeString without_accents(const icu::UnicodeString &decomposed) {
    icu::UnicodeString result;
    for (int32_t index = 0; index < decomposed.length(); index = decomposed.moveIndex32(index, 1)) {
        UChar32 character = decomposed.char32At(index);
        if (!is_accent(character)) result.append(character);
    }
    return result;
}

} // namespace

int32_t text_fold(const char *text, bool folds_case, bool removes_accents, char *output, int32_t capacity) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2 *decomposer = icu::Normalizer2::getNFDInstance(status);
    const icu::Normalizer2 *composer = icu::Normalizer2::getNFCInstance(status);
    if (U_FAILURE(status)) return -1;

    icu::UnicodeString folded = decomposer->normalize(icu::UnicodeString::fromUTF8(text), status);
    if (folds_case) folded.foldCase();
    if (removes_accents) folded = without_accents(folded);
    icu::CheckedArrayByteSink sink(output, capacity);
    composer->normalize(folded, status).toUTF8(sink);
    return U_SUCCESS(status) && !sink.Overflowed() ? sink.NumberOfBytesWritten() : -1;
}
