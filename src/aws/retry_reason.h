/* Why a reply asks for another try. */
#pragma once

enum retry_reason {
    RETRY_CONFLICT,    /* no progress */
    RETRY_THROTTLED,   /* no progress, and the whole client slows down */
    RETRY_PARTLY_DONE, /* throttled, but with some progress */
};
