/* The AdmissionRequest that an audit event stands for. tests/cluster/test_replay.py holds it against a real
 * API server. */
#include "engine/kube/client.h"
#include "engine/object/as_sent.h"
#include "engine/policy/subresource.h"
#include "engine/rollout/request_log_private.h"
#include "rego/library/ascii.h"
#include "rego/library/url.h"

enum { HTTP_CREATED = 201, HTTP_FIRST_REFUSAL = 400, HTTP_FIRST_FAULT = 500, HTTP_LAST = 599 };

#define NEEDS_LEVEL "it is logged without its object, which takes the level RequestResponse"

typedef struct {
    log_state *log;
    rego_arena *arena;
    rego_value event;
    rego_value query; /* From each key to the array of its values. */
    rego_value sent;  /* Its requestObject and responseObject, if they are whole objects. */
    rego_value answer;
    bool succeeded;
    logged_request logged;
} event_reading;

/* NULL unless it is a connection, whose verb is any of HTTP's. */
static const char *connection_kind(rego_value event)
{
    rego_value target = value_field(event, "objectRef");
    rego_text group = value_text_at(target, "apiGroup"), resource = value_text_at(target, "resource");
    const known_subresource *row = subresource_find(group, resource, value_text_at(target, "subresource"));
    bool is_connection =
        row && row->operation == OPERATION_CONNECT && !(row->traits & SUBRESOURCE_NEVER_SENT);
    return is_connection && text_is(group, row->group) && text_is(resource, row->resource) ? row->sent_kind
                                                                                           : NULL;
}

unsigned event_operation(rego_value event)
{
    static const unsigned operations[] = {OPERATION_CREATE, OPERATION_UPDATE, OPERATION_UPDATE,
                                          OPERATION_DELETE, OPERATION_DELETE};
    if (connection_kind(event))
        return OPERATION_CONNECT;
    int verb = words_find(WORDS("create", "update", "patch", "delete", "deletecollection"),
                          value_text_at(event, "verb"));
    return verb < 0 || !value_text_at(event, "objectRef.resource").length ? 0 : operations[verb];
}

static rego_text kind_key(rego_arena *arena, rego_text group, rego_text plural)
{
    return text_of(arena_format(arena, "%.*s/%.*s", TEXT_ARGUMENTS(group), TEXT_ARGUMENTS(plural)));
}

void event_learn_kind(log_state *log, rego_text group, rego_text plural, rego_text kind)
{
    SCRATCH_ARENA(scratch);
    void **slot = table_slot(&log->kinds, kind_key(scratch, group, plural));
    if (!*slot)
        *slot = text_to_string(log->arena, kind);
}

/* The parts of an event. */

static rego_value read_query(rego_arena *arena, rego_text uri)
{
    member_vector pairs = {0};
    for ((void)ascii_cut(&uri, '?'); uri.length;) {
        rego_text value = ascii_cut(&uri, '&'), key = ascii_cut(&value, '=');
        if (!url_unescape_query(arena, key, &key) && !url_unescape_query(arena, value, &value))
            VECTOR_PUSH(arena, &pairs, {value_string(key), value_string(value)});
    }
    return url_group_query(arena, pairs);
}

static rego_value first_of(rego_value values)
{
    return value_count(values) ? value_item_at(values, 0) : value_undefined();
}

/* A client may ask to be answered with a table, or with metadata alone. */
static rego_value if_whole(rego_value object)
{
    group_version_kind type = object_type(object);
    bool is_other = text_is(type.group, "meta.k8s.io") || text_is(type.kind, "DeleteOptions") ||
                    (text_is(type.kind, "Status") && !type.group.length);
    return type.kind.length && type.version.length && !is_other ? object : value_undefined();
}

static bool has_verb(const event_reading *reading, const char *verb)
{
    return value_is_text(value_field(reading->event, "verb"), verb);
}

static rego_value user_of(rego_value event)
{
    rego_value impersonated = value_field(event, "impersonatedUser");
    return impersonated.kind == VALUE_OBJECT ? impersonated : value_field(event, "user");
}

static int status_of(rego_value event)
{
    rego_value code = value_at(event, "responseStatus.code");
    bool is_valid =
        code.kind == VALUE_NUMBER && !code.is_literal && code.integer > 0 && code.integer <= HTTP_LAST;
    return is_valid ? (int)code.integer : HTTP_FIRST_FAULT;
}

static logged_request describe(const event_reading *reading, const rego_document *document)
{
    rego_value event = reading->event, target = value_field(event, "objectRef");
    logged_request logged = {.document = document,
                             .scratch = reading->arena,
                             .id = value_text_at(event, "auditID"),
                             .time = value_text_at(event, "requestReceivedTimestamp"),
                             .user = value_text_at(user_of(event), "username"),
                             .address = {value_text_at(target, "apiGroup"), value_text_at(target, "resource"),
                                         value_text_at(target, "namespace"), value_text_at(target, "name")},
                             .subresource = value_text_at(target, "subresource"),
                             .operation = event_operation(event),
                             .status = status_of(event),
                             .is_dry_run = value_count(value_field(reading->query, "dryRun")) > 0};
    if (value_field(event, "impersonatedUser").kind == VALUE_OBJECT)
        logged.impersonator = value_text_at(event, "user.username");
    if (logged.operation == OPERATION_DELETE)
        logged.is_dry_run |= value_count(value_at(event, "requestObject.dryRun")) > 0;
    if (!logged.address.group.length && text_is(logged.address.resource, "namespaces"))
        logged.address.namespace_name = TEXT("");
    const char *kind = table_get(&reading->log->kinds,
                                 kind_key(reading->arena, logged.address.group, logged.address.resource));
    logged.type = (group_version_kind){logged.address.group, value_text_at(target, "apiVersion"),
                                       text_of(kind ? kind : "")};
    if (text_is(logged.subresource, "scale"))
        logged.type = (group_version_kind){TEXT("autoscaling"), TEXT("v1"), TEXT("Scale")};
    else if (text_is(logged.subresource, "eviction"))
        logged.type = (group_version_kind){TEXT("policy"), TEXT("v1"), TEXT("Eviction")};
    else if (logged.subresource.length && logged.operation == OPERATION_CREATE)
        logged.type = (group_version_kind){
            TEXT(""), TEXT("v1"), text_is(logged.subresource, "binding") ? TEXT("Binding") : TEXT("")};
    return logged;
}

/* Authorisation, decoding, validation, preconditions and Pod Security come before validating policies. Quotas
 * and storage come after them, as does looking for the Pod of a connection or an eviction. */
static bool reached_admission(const event_reading *reading)
{
    const logged_request *logged = &reading->logged;
    rego_value answer = value_field(reading->event, "responseStatus");
    rego_text message = value_text_at(answer, "message");
    if (reading->succeeded || logged->status >= HTTP_FIRST_FAULT)
        return true;
    if (logged->status == KUBE_UNAUTHORIZED ||
        value_is_text(
            value_field(value_field(reading->event, "annotations"), "authorization.k8s.io/decision"),
            "forbid"))
        return false;
    return logged->operation == OPERATION_CONNECT || text_is(logged->subresource, "eviction") ||
           text_is(logged->subresource, "binding") ||
           text_is(value_text_at(answer, "reason"), "AlreadyExists") ||
           text_starts_with(message, TEXT("admission webhook ")) ||
           text_contains(message, "ValidatingAdmissionPolicy '") || text_contains(message, " quota: ");
}

/* The request. */

static rego_value with_text(rego_arena *arena, rego_value object, const char *path, rego_text text)
{
    return object_with(arena, object, path, value_string(text));
}

static rego_value typed(rego_arena *arena, rego_value object, group_version_kind type)
{
    const char *api_version = arena_format(arena, "%.*s%s%.*s", TEXT_ARGUMENTS(type.group),
                                           type.group.length ? "/" : "", TEXT_ARGUMENTS(type.version));
    return with_text(arena, with_text(arena, object, "apiVersion", text_of(api_version)), "kind", type.kind);
}

static rego_value make_options(const event_reading *reading)
{
    rego_arena *arena = reading->arena;
    unsigned operation = reading->logged.operation;
    if (operation == OPERATION_CONNECT)
        return value_null();
    rego_value options = value_undefined();
    if (operation == OPERATION_DELETE)
        options = value_field(reading->event, "requestObject");
    for (const char *const *name = WORDS("fieldManager", "fieldValidation", "propagationPolicy"); *name;
         name++)
        if (value_count(value_field(reading->query, *name)))
            options = object_with(arena, options, *name, first_of(value_field(reading->query, *name)));
    if (reading->logged.is_dry_run)
        options = object_with(arena, options, "dryRun", object_literal(arena, "[\"All\"]"));
    const char *kind = operation == OPERATION_CREATE   ? "CreateOptions"
                       : operation == OPERATION_UPDATE ? "UpdateOptions"
                                                       : "DeleteOptions";
    return typed(arena, options, (group_version_kind){TEXT("meta.k8s.io"), TEXT("v1"), text_of(kind)});
}

static rego_value make_reference(rego_arena *arena, rego_text group, rego_text version, const char *field,
                                 rego_text name)
{
    rego_value reference = with_text(arena, value_undefined(), "group", group);
    return with_text(arena, with_text(arena, reference, "version", version), field, name);
}

static const char *visit(event_reading *reading, rego_value object, rego_value old)
{
    rego_arena *arena = reading->arena;
    logged_request logged = reading->logged;
    logged.type = object_type(value_is_defined(object) ? object : old);
    rego_value kind = make_reference(arena, logged.type.group, logged.type.version, "kind", logged.type.kind);
    rego_value resource =
        make_reference(arena, logged.address.group, value_text_at(reading->event, "objectRef.apiVersion"),
                       "resource", logged.address.resource);
    /* Admission is told of no name when a whole collection is deleted. */
    rego_text name = has_verb(reading, "deletecollection") ? TEXT("") : logged.address.name;
    rego_member members[] = {
        {VALUE_TEXT("dryRun"), value_boolean(logged.is_dry_run)},
        {VALUE_TEXT("kind"), kind},
        {VALUE_TEXT("name"), value_string(name)},
        {VALUE_TEXT("namespace"), value_string(logged.address.namespace_name)},
        {VALUE_TEXT("object"), value_is_defined(object) ? object : value_null()},
        {VALUE_TEXT("oldObject"), value_is_defined(old) ? old : value_null()},
        {VALUE_TEXT("operation"), value_string(text_of(operation_names[__builtin_ctz(logged.operation)]))},
        {VALUE_TEXT("options"), make_options(reading)},
        {VALUE_TEXT("requestKind"), kind},
        {VALUE_TEXT("requestResource"), resource},
        {VALUE_TEXT("requestSubResource"), value_string(logged.subresource)},
        {VALUE_TEXT("resource"), resource},
        {VALUE_TEXT("subResource"), value_string(logged.subresource)},
        {VALUE_TEXT("uid"), value_string(logged.id)},
        {VALUE_TEXT("userInfo"), user_of(reading->event)},
    };
    logged.request = value_sorted_object(members, COUNT_OF(members));
    return reading->log->reader->visit(reading->log->reader->context, &logged);
}

static const char *visit_obstacle(event_reading *reading, const char *obstacle)
{
    reading->logged.obstacle = obstacle;
    return reading->log->reader->visit(reading->log->reader->context, &reading->logged);
}

/* Each operation. */

static bool is_stored(const event_reading *reading)
{
    return reading->succeeded && !reading->logged.is_dry_run;
}

/* A body may leave out the namespace that its path has. */
static rego_value placed(const event_reading *reading, rego_value object)
{
    rego_text name = reading->logged.address.namespace_name;
    return name.length ? with_text(reading->arena, object, "metadata.namespace", name) : object;
}

static const char *take_creation(event_reading *reading)
{
    rego_arena *arena = reading->arena;
    object_address *address = &reading->logged.address;
    request_states *states = reading->log->reader->states;
    bool has_object = value_is_defined(reading->sent);
    /* What answers a token's request or an access review is not what was admitted. */
    bool is_kept = !reading->logged.subresource.length && object_metadata(reading->answer, "uid").length;
    if (!is_kept && is_stored(reading) && !reading->logged.subresource.length)
        states_forget(states, *address);
    if (!is_kept && !has_object)
        return visit_obstacle(reading, NEEDS_LEVEL);
    rego_value object = is_kept ? reading->answer : placed(reading, reading->sent);
    if (!is_kept && !reading->logged.subresource.length)
        object = object_as_sent(arena, object);
    if (!address->name.length)
        address->name = object_metadata(object, "name");
    const char *error =
        visit(reading, object_with(arena, object, "metadata.resourceVersion", value_undefined()),
              value_undefined());
    if (is_kept && is_stored(reading))
        states_put(states, *address, object);
    return error;
}

/* Only of the built-in workloads is it known where the replicas are. Returns the old Scale, or undefined. */
static rego_value take_scale(const event_reading *reading, rego_value workload, rego_value scale)
{
    rego_arena *arena = reading->arena;
    object_address address = reading->logged.address;
    request_states *states = reading->log->reader->states;
    rego_value before = value_at(workload, "spec.replicas"), after = value_at(scale, "spec.replicas");
    if (!known_kinds_include_group(address.group) || !value_is_defined(before)) {
        if (is_stored(reading))
            states_forget(states, address);
        return value_undefined();
    }
    after = value_is_defined(after) ? after : value_integer(0);
    rego_value generation = value_at(workload, "metadata.generation");
    if (!value_equal(before, after) && generation.kind == VALUE_NUMBER && !generation.is_literal &&
        generation.integer < INT64_MAX)
        workload = object_with(arena, workload, "metadata.generation", value_integer(generation.integer + 1));
    workload = object_with(arena, workload, "spec.replicas", after);
    workload =
        object_with(arena, workload, "metadata.resourceVersion", value_at(scale, "metadata.resourceVersion"));
    if (is_stored(reading))
        states_put_cut(states, address, workload);
    return object_with(arena, scale, "spec.replicas",
                       object_field_is_empty(before) ? value_undefined() : before);
}

/* An update that names a resourceVersion was made on just that one. */
static rego_value find_old(const event_reading *reading, rego_value object)
{
    rego_value old = states_get(reading->log->reader->states, reading->arena, reading->logged.address);
    rego_text named = value_text_at(reading->event, "requestObject.metadata.resourceVersion");
    rego_text known = object_metadata(old, "resourceVersion");
    return state_may_precede(old, object) && (!named.length || text_equal(named, known)) ? old
                                                                                         : value_undefined();
}

static const char *take_update(event_reading *reading)
{
    rego_arena *arena = reading->arena;
    request_states *states = reading->log->reader->states;
    bool is_answered = value_is_defined(reading->answer);
    bool is_scale = text_is(reading->logged.subresource, "scale");
    rego_value whole = is_answered ? reading->answer : reading->sent;
    rego_value old = value_is_defined(whole) ? find_old(reading, whole) : value_undefined();
    if (is_stored(reading) && !is_answered)
        states_forget(states, reading->logged.address);
    reading->logged.may_create =
        !reading->succeeded && !value_is_defined(states_get(states, arena, reading->logged.address));
    if (!value_is_defined(whole))
        return visit_obstacle(
            reading, reading->succeeded || !value_is_defined(value_field(reading->event, "requestObject"))
                         ? NEEDS_LEVEL
                         : "it is a patch that was refused, so the log has no result of it");
    rego_value object = placed(reading, whole);
    /* What a body leaves to the server is the old object's. */
    for (const char *const *path = WORDS("metadata.uid", "metadata.resourceVersion"); *path; path++)
        if (value_is_defined(value_at(old, *path)))
            object = object_with(arena, object, *path, value_at(old, *path));
    if (is_scale) {
        old = take_scale(reading, old, placed(reading, whole));
    } else {
        if (!text_equal(value_text_at(old, "apiVersion"), value_text_at(object, "apiVersion")))
            old = value_undefined();
        if (is_stored(reading) && is_answered)
            states_put(states, reading->logged.address, whole);
        object = states_cut(states, arena, object);
    }
    reading->logged.lacks_old = !value_is_defined(old);
    return visit(reading, object, reading->logged.lacks_old ? object : old);
}

/* Some kinds answer with the object, which by then is marked for deletion. */
static rego_value before_deletion(rego_arena *arena, rego_value object)
{
    object = object_with(arena, object, "metadata.deletionTimestamp", value_undefined());
    return object_with(arena, object, "metadata.deletionGracePeriodSeconds", value_undefined());
}

static const char *take_deletion(event_reading *reading)
{
    rego_arena *arena = reading->arena;
    logged_request *logged = &reading->logged;
    request_states *states = reading->log->reader->states;
    rego_value answer = reading->answer, old = states_get(states, arena, logged->address);
    rego_text uid = value_text_at(reading->event, "responseStatus.details.uid");
    rego_text known_uid = object_metadata(old, "uid");
    if (value_is_defined(answer))
        uid = object_metadata(answer, "uid");
    if (!state_may_precede(old, answer) || (uid.length && !text_equal(uid, known_uid)) ||
        !text_equal(object_type(old).version, logged->type.version))
        old = value_is_defined(answer) ? before_deletion(arena, answer) : value_undefined();
    if (is_stored(reading) && object_metadata(answer, "deletionTimestamp").length)
        states_put(states, logged->address, answer);
    else if (is_stored(reading))
        states_forget(states, logged->address);
    if (value_is_defined(old))
        return visit(reading, value_undefined(), old);
    if (!logged->type.kind.length)
        return visit_obstacle(reading, LACKS_OLD_OBJECT);
    logged->lacks_old = true;
    old = with_text(arena, typed(arena, value_undefined(), logged->type), "metadata.name",
                    logged->address.name);
    return visit(reading, value_undefined(), placed(reading, old));
}

/* A list's items may leave out their type. */
static rego_value take_item(event_reading *reading, size_t index)
{
    rego_value item = value_item_at(value_field(reading->answer, "items"), index);
    group_version_kind type = object_type(reading->answer);
    if (text_ends_with(type.kind, TEXT("List")))
        type.kind.length -= strlen("List");
    reading->logged.address.namespace_name = object_metadata(item, "namespace");
    reading->logged.address.name = object_metadata(item, "name");
    return typed(reading->arena, item, type);
}

/* Its answer lists the objects as they were. */
static const char *take_collection(event_reading *reading)
{
    if (!value_is_defined(reading->answer))
        return visit_obstacle(reading, reading->succeeded ? NEEDS_LEVEL : LACKS_OLD_OBJECT);
    const char *error = NULL;
    for (size_t i = 0; !error && i < value_count(value_field(reading->answer, "items")); i++) {
        arena_mark start = arena_save(reading->arena);
        rego_value item = take_item(reading, i);
        error = visit(reading, value_undefined(), item);
        if (is_stored(reading))
            states_forget(reading->log->reader->states, reading->logged.address);
        arena_rewind(reading->arena, start);
    }
    return error;
}

/* Its object is made of its query, and leaves out what is false. */
static const char *take_connection(event_reading *reading)
{
    rego_arena *arena = reading->arena;
    rego_text subresource = reading->logged.subresource;
    rego_value object =
        typed(arena, value_undefined(),
              (group_version_kind){TEXT(""), TEXT("v1"), text_of(connection_kind(reading->event))});
    if (text_is(subresource, "proxy")) {
        rego_text uri = value_text_at(reading->event, "requestURI"), path = ascii_cut(&uri, '?');
        /* "/api/v1/namespaces/NAMESPACE/pods/NAME/proxy" has seven slashes, and a Node's five. */
        for (int left = reading->logged.address.namespace_name.length ? 8 : 6; left > 1; left--)
            (void)ascii_cut(&path, '/');
        if (text_take_prefix(&path, subresource) && path.length)
            object = with_text(arena, object, "path", path);
    } else if (text_is(subresource, "portforward")) {
        if (value_count(value_field(reading->query, "ports")))
            return visit_obstacle(reading, "the ports of a port-forward's query are not read");
    } else {
        for (const char *const *name = WORDS("stdin", "stdout", "stderr", "tty"); *name; name++) {
            rego_value flag = first_of(value_field(reading->query, *name));
            if (value_is_defined(flag) && !value_is_text(flag, "0") &&
                !text_equal_ignoring_case(value_text(flag), TEXT("false")))
                object = object_with(arena, object, *name, value_boolean(true));
        }
        object = object_with(arena, object, "container", first_of(value_field(reading->query, "container")));
        if (text_is(subresource, "exec"))
            object = object_with(arena, object, "command", value_field(reading->query, "command"));
    }
    return visit(reading, object, value_undefined());
}

/* A read that is logged with its response shows states too. */
static void take_read(event_reading *reading)
{
    request_states *states = reading->log->reader->states;
    if (!value_is_defined(reading->answer) || reading->logged.subresource.length)
        return;
    if (has_verb(reading, "get"))
        states_put(states, reading->logged.address, reading->answer);
    size_t count = has_verb(reading, "list") ? value_count(value_field(reading->answer, "items")) : 0;
    for (size_t i = 0; i < count; i++) {
        rego_value item = take_item(reading, i);
        states_put(states, reading->logged.address, item);
    }
}

const char *event_take(log_state *log, rego_arena *scratch, const rego_document *document)
{
    rego_value event = document->value;
    event_reading reading = {log, scratch, event, read_query(scratch, value_text_at(event, "requestURI")),
                             .answer = if_whole(value_field(event, "responseObject"))};
    logged_request *logged = &reading.logged;
    *logged = describe(&reading, document);
    reading.succeeded = logged->status < HTTP_FIRST_REFUSAL;
    /* A server-side apply's body looks whole, but is a patch. */
    if (!has_verb(&reading, "patch"))
        reading.sent = if_whole(value_field(event, "requestObject"));
    if (!logged->operation) {
        take_read(&reading);
        return NULL;
    }
    if (!reached_admission(&reading)) {
        log->totals.refused++;
        return NULL;
    }
    if (user_of(event).kind != VALUE_OBJECT)
        return "an audit event needs its user";
    if (has_verb(&reading, "deletecollection"))
        return take_collection(&reading);
    if (value_is_defined(reading.answer) && !logged->subresource.length)
        event_learn_kind(log, logged->address.group, logged->address.resource,
                         object_type(reading.answer).kind);
    if (logged->operation == OPERATION_UPDATE && logged->status == HTTP_CREATED)
        logged->operation = OPERATION_CREATE;
    switch (logged->operation) {
    case OPERATION_CREATE:
        return take_creation(&reading);
    case OPERATION_UPDATE:
        return take_update(&reading);
    case OPERATION_DELETE:
        return take_deletion(&reading);
    default:
        return take_connection(&reading);
    }
}
