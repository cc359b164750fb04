FABRIC_1.0 { global: fi_strerror; fi_version; local: *; };
FABRIC_1.1 { global: fi_fabric; } FABRIC_1.0;
FABRIC_1.3 { global: fi_dupinfo; fi_freeinfo; fi_getinfo; } FABRIC_1.1;
