from poi_assets.plugins.contract import Contract


class TestEase(Contract):
    model = "poi_ease:Ease"
