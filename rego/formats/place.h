/* rego/formats/place.h: counting lines and columns through a text. */
#ifndef REGO_FORMATS_PLACE_H
#define REGO_FORMATS_PLACE_H
#include "rego/base/text.h"

/* Both count from 1, and columns count characters. */
typedef struct {
    uint32_t line;
    uint32_t column;
} text_place;

#define PLACE_START ((text_place){1, 1})

/* Where `text` ends, if it starts at `place`. */
text_place place_after(text_place place, rego_text text);
#endif
