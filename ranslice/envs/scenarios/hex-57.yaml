description: The 19 sites of 3GPP's urban macro grid at 3.5 GHz, with urban-12's slices
extends: urban-12
layout: {sites: 19, site_distance_m: 500, power_dbm: 49}
radio: {model: uma, frequency_ghz: 3.5, indoor_fraction: 0.5}
