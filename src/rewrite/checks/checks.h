/* The list of checks, from which --allow, the help and the report follow. */
#pragma once

#include "rewrite/checks/check.h"

/* Where several arise together, the first is told: it may be the cause of the others. */
enum doubt {
    DOUBT_NO_HEADER,
    DOUBT_DATA_ABOVE_HEADER,
    DOUBT_DATA_IN_FOOTER,
    DOUBT_SWAPPED_COLUMNS,
    DOUBT_WITHIN_UUID,
    DOUBT_SWALLOWED_ROWS,
    DOUBT_CUT_OFF,
    DOUBT_TOTALS,
    DOUBT_SEVERAL_SHOPS,
    DOUBT_LEAK,
    DOUBT_FORGOTTEN_COLUMN,
    DOUBT_DOUBTFUL_ID,
    DOUBT_ROW_ORDER,
    DOUBT_COUNT
};

extern const struct check NO_HEADER_CHECK, DATA_ABOVE_HEADER_CHECK, DATA_IN_FOOTER_CHECK,
    SWAPPED_COLUMNS_CHECK, WITHIN_UUID_CHECK, SWALLOWED_ROWS_CHECK, CUT_OFF_CHECK, TOTALS_CHECK,
    SEVERAL_SHOPS_CHECK, LEAK_CHECK, FORGOTTEN_COLUMN_CHECK;
