"""Readers for tables of sites, traffic and KPIs."""
