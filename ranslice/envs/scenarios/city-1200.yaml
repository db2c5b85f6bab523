description: 400 three-sector sites and 16,000 users, with urban-12's slices
extends: urban-12
layout: {sites: 400, site_distance_m: 500}
radio: {pixel_m: 20}
