$(BUILD)/tests/test_catalog: WRAPPED := kube_informer_start kube_informer_stop kube_informer_store \
    kube_informer_selection server_get_settings server_count_ingestion
