/* Gatekeeper's export of violations: its Connection, and the volume that the files go to. */
#include "engine/migrate/migrate_private.h"

static const rego_document *find_connection(const migration *move)
{
    rego_text name = value_text(migration_value(move, "audit.connection"));
    const char *title = arena_format(move->arena, "Connection/%s/%s", move->report.home,
                                     name.length ? text_to_string(move->arena, name) : "audit-connection");
    VECTOR_EACH(document, &move->stored)
        if (!strcmp(document->file, title))
            return document;
    return NULL;
}

/* The innermost that holds the folder, or undefined. */
static rego_value find_mount(const former_process *process, rego_text folder)
{
    rego_value mounts = value_field(process->container, "volumeMounts"), found = value_undefined();
    for (size_t i = 0; i < value_count(mounts); i++) {
        rego_text path = value_text_at(value_item_at(mounts, i), "mountPath");
        if (text_starts_with(folder, path) && path.length > value_text_at(found, "mountPath").length &&
            (folder.length == path.length || folder.bytes[path.length] == '/'))
            found = value_item_at(mounts, i);
    }
    return found;
}

void export_carry(migration *move)
{
    if (!value_is_true(migration_value(move, "enableViolationExport")))
        return;
    if (value_is_false(migration_value(move, "audit.enabled"))) {
        migration_set(move, "enableViolationExport", value_undefined());
        return;
    }
    const rego_document *connection = find_connection(move);
    /* Portcullis reads the Connection where it is. */
    migration_set(move, "exportBackend", VALUE_TEXT(""));
    if (!connection) {
        migration_say(move, FATE_IRRELEVANT, "the export",
                      "its Connection does not exist, so nothing is exported");
        return;
    }
    rego_text driver = value_text_at(connection->value, "spec.driver"),
              folder = value_text_at(connection->value, "spec.config.path");
    if (!text_is(driver, "disk")) {
        migration_set(move, "enableViolationExport", value_boolean(false));
        migration_say(move, FATE_LOST, connection->file,
                      "Portcullis exports only to disk, and its driver is %.*s", TEXT_ARGUMENTS(driver));
        return;
    }
    rego_text mounted = value_text_at(find_mount(survey_process_for(move, DOES_AUDIT), folder), "mountPath");
    if (folder.length)
        migration_set(move, "audit.exportVolumeMount.path", value_string(mounted.length ? mounted : folder));
    migration_say(move, FATE_LOST, connection->file,
                  "the files are written, to an emptyDir that nothing reads: set audit.exportSidecar or "
                  "audit.exportVolume for whatever reads Gatekeeper's");
}
