/* The processes share one mapping of memory, the board. The parent moves its `round` on, every
 * worker plays that round and writes its calls to the board, and the last to finish wakes the
 * parent. They wait on futexes, since a barrier would hang for ever if one process were killed. */
#include "commands/stress/race.h"

#include "base/clock.h"
#include "base/threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* This many workers start a round on the same key. The next squad starts on the next, so that
     * some keys are claimed while others are being committed. */
    SQUAD_SIZE = 8,
    CALLS_PER_KEY = 2 /* by each worker */
};

struct board {
    atomic_uint round; /* 0 until the store exists; round 1 has no keys */
    atomic_uint busy;  /* the workers that have not finished the round */
    unsigned first_key, key_count;
    bool over;

    atomic_bool failing; /* whoever sets this writes `failure`, and exits */
    rekey_error failure;
    struct call calls[];
};

struct race {
    const struct race_terms *terms;
    const struct stop *stop;
    unsigned all_workers;
    struct board *board;
    size_t board_size;
    pid_t children[]; /* 0 for one that is not running */
};

struct worker {
    struct race *race;
    struct rekey_store *store;
    unsigned process, number;
    pthread_t thread;
};

static void sleep_while(atomic_uint *word, unsigned value, const struct timespec *at_most) {
    syscall(SYS_futex, word, FUTEX_WAIT, value, at_most);
}

static void wake_all(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

struct history race_history(struct race *race, unsigned index) {
    size_t count = (size_t)race->all_workers * CALLS_PER_KEY;
    return (struct history){race->board->calls + index * count, count};
}

struct mapping race_mapping(const struct rekey_store *store, unsigned key,
                            struct short_text *room) {
    *room = phrase("%u", key);
    return mapping_of(settings_kind(store_settings(store), SLICE(RACE_KIND)), slice_of(room->text));
}

/* ---- In the children ---- */

/* The parent kills the other processes when it sees this one end. */
static _Noreturn void give_up(struct board *board, const rekey_error *error) {
    if (atomic_exchange(&board->failing, true))
        for (;;)
            pause();
    board->failure = *error;
    _exit(EXIT_FAILURE);
}

/* Neighbours are in different processes, and so each squad spans them. */
static unsigned place_of(const struct worker *worker) {
    return worker->number * worker->race->terms->processes + worker->process;
}

static bool make_call(const struct worker *worker, unsigned index, bool is_claim,
                      rekey_error *error) {
    struct rekey_store *store = worker->store;
    struct short_text id;
    struct mapping mapping = race_mapping(store, worker->race->board->first_key + index, &id);
    if (is_claim && !mappings_propose(&mapping, 1, uuids_generate, error))
        return false;

    struct call call = {.start = clock_now(),
                        .process = worker->process,
                        .worker = worker->number,
                        .is_claim = is_claim,
                        .candidate = mapping.uuid};
    if (!(is_claim ? store_claim : store_find)(store, &mapping, 1, error) ||
        (mapping.provisional && !store_sync(store, error)))
        return false;
    call.end = clock_now();
    call.state = mapping.state;
    call.answer = mapping.uuid;
    race_history(worker->race, index).calls[place_of(worker) * CALLS_PER_KEY + is_claim] = call;
    return true;
}

/* Each lookup is of the key ahead, which others may or may not have been given yet. */
static bool play_round(const struct worker *worker, rekey_error *error) {
    unsigned count = worker->race->board->key_count, first = place_of(worker) / SQUAD_SIZE;
    for (unsigned i = first; i < first + count; i++)
        if (!make_call(worker, i % count, true, error) ||
            !make_call(worker, (i + 1) % count, false, error))
            return false;
    return true;
}

static void await_round(struct board *board, unsigned round) {
    while (board->round < round)
        sleep_while(&board->round, round - 1, NULL);
}

static void *work(void *context) {
    const struct worker *worker = context;
    struct board *board = worker->race->board;
    for (unsigned round = 1;; round++) {
        await_round(board, round);
        if (board->over)
            return NULL;
        rekey_error error;
        if (!play_round(worker, &error))
            give_up(board, &error);
        if (--board->busy == 0)
            wake_all(&board->busy);
    }
}

static _Noreturn void be_child(struct race *race, unsigned process) {
    const struct race_terms *terms = race->terms;
    await_round(race->board, 1);

    struct store_options options = {.runtime.limits = terms->limits, .direct = true};
    options.runtime.limits.concurrency = terms->workers;
    struct rekey_store *store = NULL;
    struct worker *workers = calloc(terms->workers, sizeof *workers);
    rekey_error error;
    bool ok = (workers || FAIL_MEMORY(&error)) &&
              store_open(terms->location, STORE_EXISTING, NULL, &options, &store, &error);
    for (unsigned i = 0; ok && i < terms->workers; i++) {
        workers[i] = (struct worker){race, store, process, .number = i};
        ok = thread_start(&workers[i].thread, work, &workers[i], &error);
    }
    if (!ok)
        give_up(race->board, &error);
    for (unsigned i = 0; i < terms->workers; i++)
        pthread_join(workers[i].thread, NULL);
    store_close(store);
    free(workers);
    exit(EXIT_SUCCESS);
}

/* ---- In the parent ---- */

static bool fork_children(struct race *race, rekey_error *error) {
    pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL); /* if it were inherited as ignored, no exit could be seen */
    for (unsigned i = 0; i < race->terms->processes; i++) {
        pid_t child = fork();
        if (child < 0)
            return FAIL_ERRNO(error, "cannot start a process");
        if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
            _exit(EXIT_FAILURE);
        if (child == 0)
            be_child(race, i);
        race->children[i] = child;
    }
    return true;
}

bool race_create(const struct race_terms *terms, const struct stop *stop, struct race **created,
                 rekey_error *error) {
    struct race *race = calloc(1, sizeof *race + terms->processes * sizeof *race->children);
    if (!race)
        return FAIL_MEMORY(error);
    race->terms = terms;
    race->stop = stop;
    race->all_workers = terms->processes * terms->workers;
    race->board_size =
        sizeof(struct board) + sizeof(struct call) * race->all_workers * CALLS_PER_KEY * ROUND_KEYS;
    race->board =
        mmap(NULL, race->board_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (race->board == MAP_FAILED) {
        free(race);
        return FAIL_MEMORY(error);
    }
    if (!fork_children(race, error)) {
        race_free(race);
        return false;
    }
    *created = race;
    return true;
}

/* Reaps the process if it has ended, and fails unless it ended well. */
static bool check_child(struct race *race, unsigned process, rekey_error *error) {
    int status;
    pid_t *child = &race->children[process];
    if (!*child || waitpid(*child, &status, WNOHANG) != *child)
        return true;
    *child = 0;
    if (WIFSIGNALED(status))
        return FAIL(error, "process %u died of signal %d (did memory run out?)", process,
                    WTERMSIG(status));
    if (WEXITSTATUS(status) == EXIT_SUCCESS)
        return true;
    if (!race->board->failure.status)
        return FAIL(error, "process %u ended with code %d", process, WEXITSTATUS(status));
    *error = race->board->failure;
    return false;
}

static bool check_children(struct race *race, rekey_error *error) {
    for (unsigned i = 0; i < race->terms->processes; i++)
        if (!check_child(race, i, error))
            return false;
    return stop_check(race->stop, error);
}

static void start_round(struct race *race) {
    race->board->busy = race->all_workers;
    race->board->round++;
    wake_all(&race->board->round);
}

bool race_run_round(struct race *race, unsigned first_key, unsigned count, rekey_error *error) {
    struct board *board = race->board;
    board->first_key = first_key;
    board->key_count = count;
    start_round(race);
    const struct timespec poll = clock_timespec(STOP_POLL_SECONDS);
    while (check_children(race, error)) {
        unsigned busy = board->busy;
        if (!busy)
            return true;
        sleep_while(&board->busy, busy, &poll);
    }
    return false;
}

bool race_open_store(struct race *race, rekey_error *error) {
    return race_run_round(race, 0, 0, error);
}

bool race_finish(struct race *race, rekey_error *error) {
    race->board->over = true;
    start_round(race);
    for (unsigned i = 0; i < race->terms->processes; i++)
        for (; race->children[i]; clock_sleep(0.001))
            if (!check_children(race, error))
                return false;
    return true;
}

void race_free(struct race *race) {
    if (!race)
        return;
    for (unsigned i = 0; i < race->terms->processes; i++)
        if (race->children[i] && kill(race->children[i], SIGKILL) == 0)
            waitpid(race->children[i], NULL, 0);
    munmap(race->board, race->board_size);
    free(race);
}
