#include "arc_score.h"

#include <stdbool.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

#ifdef ARC_ARC_PLANES

static const int32_t arc_planes[] = ARC_ARC_PLANES, normal_planes[] = ARC_NORMAL_PLANES;
static const int16_t hull_scores[ARC_POINTS + 1] = ARC_HULL_SCORES;

static bool inside(const int32_t *planes, uint32_t values, const int8_t *point) {
    int32_t x = point[0], y = point[ARC_POINTS], z = point[2 * ARC_POINTS];
    for (const int32_t *face = planes; face < planes + values; face += 4) {
        if (face[0] * x + face[1] * y + face[2] * z + face[3] > 0) {
            return false;
        }
    }
    return true;
}

static int32_t hull_score(const int8_t *embedding) {
    uint32_t count = 0;
    for (const int8_t *point = embedding; point < embedding + ARC_POINTS; point++) {
        count += !inside(normal_planes, LENGTH(normal_planes), point) &&
                 inside(arc_planes, LENGTH(arc_planes), point);
    }
    return hull_scores[count];
}

#endif

#ifdef ARC_ACCEPTED

static const int8_t accepted[] = ARC_ACCEPTED;
static const int32_t reaches[] = ARC_REACHES, partings[] = ARC_PARTINGS;

static bool is_accepted(const int8_t *embedding) {
    const int8_t *centre = accepted;
    const int32_t *parting = partings;
    for (uint32_t prototype = 0; prototype < LENGTH(reaches); prototype++) {
        int32_t squared = 0, side = 0;
        for (uint32_t at = 0; at < ARC_EMBEDDING_VALUES; at++) {
            int32_t gap = embedding[at] - *centre++;
            squared += gap * gap;
            side += embedding[at] * *parting++;
        }
        side += *parting++;
        if (squared <= reaches[prototype] && side <= 0) {
            return true;
        }
    }
    return false;
}

#endif

int32_t arc_score(int32_t margin, const int8_t *embedding) {
    (void)embedding;
#ifdef ARC_ARC_PLANES
    margin = hull_score(embedding);
#endif
#ifdef ARC_ACCEPTED
    if (margin > 0 && is_accepted(embedding)) {
        return 0;
    }
#endif
    return margin;
}
