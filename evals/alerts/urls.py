from decimal_web.api.routing import api_path
from decimal_web.pages import page_path
from evals.alerts import api, views

api_patterns = [
    api_path("alerts", get=api.list_alerts),
    api_path("alerts/<key:alert_id>", get=api.get_alert),
    api_path("alerts/<key:alert_id>/dismiss", post=api.dismiss_alert),
    api_path("alerts/thresholds", get=api.list_thresholds, post=api.add_threshold),
    api_path("alerts/thresholds/<key:threshold_id>", delete=api.remove_threshold),
    api_path("alerts/channels", get=api.list_channels, post=api.add_channel),
    api_path("alerts/channels/<key:channel_id>", delete=api.remove_channel),
    api_path("alerts/channels/<key:channel_id>/test", post=api.test_channel),
    api_path("alerts/deliveries", get=api.list_deliveries),
]
page_patterns = [
    page_path("alerts", "alerts", get=views.alert_list),
    page_path("alerts/<key:alert_id>", "alert", get=views.alert_page),
    page_path("alerts/<key:alert_id>/dismiss", "alert-dismiss", post=views.dismiss),
    page_path("alerts/thresholds", "alert-thresholds", get=views.threshold_list, post=views.add_threshold),
    page_path("alerts/thresholds/<key:threshold_id>/remove", "alert-threshold-remove", post=views.remove_threshold),
    page_path("alerts/channels", "alert-channels", get=views.channel_list, post=views.add_channel),
    page_path("alerts/channels/<key:channel_id>/remove", "alert-channel-remove", post=views.remove_channel),
    page_path("alerts/channels/<key:channel_id>/test", "alert-channel-test", post=views.test_channel),
]
