"""The cities, kinds of place and words that synthetic data is made of."""

from typing import NamedTuple


class Kind(NamedTuple):
    """A category of place."""

    path: str
    taste: str
    share: float
    """How common it is, against the other kinds."""
    hour: float
    """When its visits peak."""
    spread: float
    """Their standard deviation, in hours."""
    weekend: float
    """How busy a weekend day is, against a working day."""
    tags: str


KINDS = (
    Kind("Food>Cafe>Coffee Shop", "cafes", 6, 8.5, 1.8, 0.7, "espresso,latte,wifi,roastery,pour over"),
    Kind("Food>Cafe>Bakery", "cafes", 3, 9, 2, 1.6, "croissant,sourdough,pastry,cake,bagels"),
    Kind("Food>Cafe>Tea Room", "cafes", 1, 15.5, 1.5, 1.4, "matcha,scones,oolong,chai,cake"),
    Kind("Food>Asian>Ramen Restaurant", "asian", 3, 13, 2, 0.9, "ramen,noodles,broth,gyoza,miso"),
    Kind("Food>Asian>Sushi Restaurant", "asian", 3, 19.5, 1.3, 1.2, "sushi,sashimi,sake,omakase,tempura"),
    Kind("Food>Asian>Thai Restaurant", "asian", 2, 19, 1.5, 1, "curry,noodles,pad thai,satay,basil"),
    Kind("Food>Casual>Pizza Place", "casual", 5, 19, 2.5, 1.2, "pizza,slices,calzone,wood oven,garlic"),
    Kind("Food>Casual>Burger Joint", "casual", 4, 13, 1.5, 1, "burgers,fries,milkshakes,bacon,pickles"),
    Kind("Food>Casual>Taco Place", "casual", 3, 12.5, 1.2, 0.6, "tacos,salsa,burritos,guacamole,nachos"),
    Kind("Nightlife>Bar>Cocktail Bar", "bars", 4, 22, 1.6, 2.2, "cocktails,martini,rooftop,gin,bitters"),
    Kind("Nightlife>Bar>Pub", "bars", 5, 20, 2, 1.5, "beer,darts,trivia,ale,cider"),
    Kind("Nightlife>Bar>Wine Bar", "bars", 2, 19.5, 1.5, 1.3, "wine,cheese,tasting,olives,cellar"),
    Kind("Arts>Music>Jazz Club", "music", 2, 21.5, 1.3, 1.8, "jazz,saxophone,blues,swing,piano"),
    Kind("Arts>Music>Concert Hall", "music", 1, 20, 1, 1.8, "orchestra,piano,opera,choir,recitals"),
    Kind("Nightlife>Nightclub", "music", 2, 24.5, 1.5, 4, "dancing,techno,disco,dj,vinyl"),
    Kind("Arts>Museum", "culture", 1, 13.5, 2, 2.5, "exhibits,history,sculpture,tours,science"),
    Kind("Arts>Art Gallery", "culture", 2, 16, 2, 1.8, "paintings,photography,sculpture,prints,openings"),
    Kind("Arts>Cinema", "culture", 1, 20, 1.8, 2, "films,popcorn,matinee,documentaries,premieres"),
    Kind("Shops>Bookstore", "culture", 2, 15, 2.5, 1.5, "books,poetry,novels,readings,comics"),
    Kind("Outdoors>Park", "outdoors", 3, 14, 3, 2.5, "picnic,trees,dogs,lawn,pond"),
    Kind("Outdoors>Trail", "outdoors", 1, 10, 2, 3.5, "hiking,views,birds,cycling,trees"),
    Kind("Shops>Farmers Market", "outdoors", 1, 10, 1.3, 5, "produce,flowers,honey,organic,cheese"),
    Kind("Sport>Gym", "sport", 3, 7, 1.2, 0.5, "weights,cardio,sauna,trainers,spinning"),
    Kind("Sport>Yoga Studio", "sport", 2, 18, 1.2, 0.8, "yoga,pilates,meditation,stretching,mats"),
    Kind("Sport>Stadium", "sport", 0.5, 18.5, 2, 3, "football,baseball,fans,tickets,beer"),
    Kind("Shops>Clothing Store", "shopping", 4, 15, 2.3, 2, "fashion,denim,vintage,shoes,sale"),
    Kind("Shops>Grocery Store", "shopping", 4, 18, 2, 1.1, "groceries,produce,deli,snacks,organic"),
    Kind("Shops>Electronics Store", "shopping", 1, 14, 2.5, 1.4, "phones,laptops,repairs,cameras,games"),
    Kind("Work>Office", "work", 6, 9, 1.2, 0.08, "meetings,desks,startup,coworking,wifi"),
    Kind("Work>Library", "work", 1, 14, 2.5, 0.5, "books,study,archives,desks,wifi"),
    Kind("Travel>Train Station", "work", 2, 8, 1.5, 0.3, "trains,commute,platform,tickets,subway"),
)

HOME = Kind("Residence>Home (private)", "home", 0, 21, 2.5, 1.2, "")

COMMON_TAGS = (
    "cosy,busy,quiet,cheap,upscale,friendly,local,trendy,classic,spacious,tiny,outdoor seating,open late,"
    "family,groups,accessible,cash only,hidden gem,queue,good value"
)

ADJECTIVES = (
    "Amber,Blue,Brass,Bright,Copper,Crooked,Dusty,Early,Electric,Gentle,Golden,Green,Hidden,Iron,Little,"
    "Lucky,Midnight,Misty,Northern,Old,Painted,Paper,Quiet,Red,Rolling,Royal,Salty,Silver,Velvet,Wild"
)

NOUNS = (
    "Acorn,Anchor,Badger,Bell,Bridge,Cedar,Comet,Compass,Crane,Crown,Fern,Finch,Fox,Garden,Harbour,Heron,"
    "Kettle,Lantern,Maple,Meadow,Mill,Moon,Orchard,Otter,Owl,Pebble,River,Sparrow,Thistle,Willow"
)

CITIES = {
    "New York": (40.735, -73.99),
    "Chicago": (41.89, -87.66),
    "Los Angeles": (34.05, -118.25),
    "London": (51.51, -0.12),
    "Tokyo": (35.69, 139.72),
    "Austin": (30.27, -97.74),
    "Paris": (48.86, 2.35),
    "São Paulo": (-23.55, -46.63),
    "Berlin": (52.52, 13.40),
    "Dallas": (32.78, -96.80),
    "Stockholm": (59.33, 18.06),
    "Toronto": (43.68, -79.39),
    "Seoul": (37.57, 126.98),
    "Madrid": (40.42, -3.70),
    "Mexico City": (19.43, -99.13),
    "Melbourne": (-37.80, 144.97),
    "Atlanta": (33.75, -84.39),
    "Bangkok": (13.76, 100.50),
    "Denver": (39.74, -104.99),
    "Rome": (41.90, 12.50),
    "Johannesburg": (-26.20, 28.05),
    "Delhi": (28.61, 77.21),
    "Seattle": (47.61, -122.32),
    "Warsaw": (52.23, 21.01),
    "Nairobi": (-1.29, 36.82),
    "Santiago": (-33.45, -70.67),
    "Vienna": (48.21, 16.37),
    "Kuala Lumpur": (3.14, 101.69),
    "Cairo": (30.04, 31.24),
    "Auckland": (-36.87, 174.76),
}
