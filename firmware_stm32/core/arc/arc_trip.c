#include "arc_trip.h"

static const int32_t knot_counts[] = ARC_KNOT_COUNTS;
static const int32_t knot_weights[] = ARC_KNOT_WEIGHTS;
#define KNOTS ((int32_t)(sizeof knot_counts / sizeof *knot_counts))

static int32_t window_weight(int32_t counts) {
    counts = ef_clamp(counts, knot_counts[0], knot_counts[KNOTS - 1]);
    int32_t upper = 1;
    while (counts > knot_counts[upper]) {
        upper++;
    }
    int32_t rise = (knot_weights[upper] - knot_weights[upper - 1]) * (counts - knot_counts[upper - 1]);
    return knot_weights[upper - 1] + rise / (knot_counts[upper] - knot_counts[upper - 1]);
}

static void follow_current(arc_trip *trip, int32_t rms_counts) {
    int32_t rms = 16 * rms_counts;
    trip->held_rms -= trip->held_rms >> ARC_HOLD_SHIFT;
    trip->held_rms = rms > trip->held_rms ? rms : trip->held_rms;
    trip->settled_rms += (trip->held_rms - trip->settled_rms) >> ARC_SETTLE_SHIFT;
    trip->usual_rms += (trip->held_rms - trip->usual_rms) >> (trip->started ? ARC_SETTLE_SHIFT : 0);
    trip->started = 1;
    if (trip->held_rms - trip->usual_rms > trip->usual_rms >> ARC_RISE_SHIFT) {
        trip->wary = ARC_WARY_DECISIONS;
    } else if (trip->wary) {
        trip->wary--;
    }
}

static void vote(arc_trip *trip, int32_t score, int32_t rms_counts) {
    int32_t weight = window_weight(trip->held_rms / 16);
    if (2 * trip->held_rms > 3 * trip->settled_rms) {
        weight /= 2;
        score += ARC_CLOSING_SCORE;
    } else if (trip->wary) {
        score -= ARC_WARY_SCORE;
    }
    int32_t evidence = (score - ARC_NEUTRAL_SCORE) * ARC_FULL_EVIDENCE / (ARC_SURE_SCORE - ARC_NEUTRAL_SCORE);
    evidence = ef_clamp(evidence, -ARC_FULL_EVIDENCE / 2, ARC_FULL_EVIDENCE);
    if (trip->held_rms < 16 * ARC_LEAST_COUNTS) {
        evidence = -ARC_FULL_EVIDENCE / 2;
    } else if (4 * rms_counts < ARC_LEAST_COUNTS) {
        evidence = evidence < 0 ? evidence : 0;
    }
    trip->vote = ef_clamp(trip->vote + weight * evidence / ARC_FULL_EVIDENCE, 0, ARC_VOTE_FULL);
}

static void count_pulses(arc_trip *trip, uint32_t pulses) {
    pulses = pulses > ARC_MOST_PULSES ? ARC_MOST_PULSES : pulses;
    trip->parallel += pulses - trip->pulses[trip->next_pulse];
    trip->pulses[trip->next_pulse] = (uint8_t)pulses;
    trip->next_pulse = (trip->next_pulse + 1) % ARC_PARALLEL_SPAN;
}

static arc_cause judge(const arc_trip *trip, const arc_front *front) {
    int32_t off_mains = ef_abs(front->off_mains);
    arc_cause arc = trip->parallel >= ARC_PARALLEL_PULSES ? ARC_PARALLEL
                    : trip->vote == ARC_VOTE_FULL         ? ARC_SERIES
                                                          : ARC_NONE;
    int never_on_mains = front->periods_held < ARC_MAINS_DOUBT && off_mains >= ARC_MAINS_DOUBT;
    return off_mains >= ARC_OFF_MAINS_DECISIONS || (arc && never_on_mains) ? ARC_WRONG_MAINS : arc;
}

void arc_trip_update(arc_trip *trip, const arc_front *front, int32_t score, uint32_t rms_counts) {
    follow_current(trip, (int32_t)rms_counts);
    vote(trip, score, (int32_t)rms_counts);
    int all_count = score > ARC_NEUTRAL_SCORE - ARC_CLOSING_SCORE || rms_counts >= ARC_BEYOND_INRUSH_COUNTS;
    count_pulses(trip, all_count ? front->pulses.heavy : front->pulses.shouldered);
    if (trip->cause == ARC_NONE) {
        trip->cause = judge(trip, front);
    }
}
