BEGIN TRANSACTION;
CREATE TABLE adt_messages (
	digest TEXT NOT NULL, 
	received_at DATETIME NOT NULL, 
	CONSTRAINT adt_messages_pkey PRIMARY KEY (digest)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE audit_events (
	id INTEGER NOT NULL, 
	study_id INTEGER, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	content JSON NOT NULL, 
	created_at DATETIME NOT NULL, patient_id TEXT, patient_issuer TEXT, accession TEXT, 
	CONSTRAINT audit_events_pkey PRIMARY KEY (id), 
	CONSTRAINT audit_events_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE SET NULL
);
INSERT INTO "audit_events" VALUES(1,1,'Roe^Ann','sign','{"review":1,"revision":1,"nodule":null}','2027-01-04 21:35:52.114000','PHANTOM-delivered','THYRAD','delivered');
INSERT INTO "audit_events" VALUES(2,3,'Poe^Bo','blind_read','{"review":2,"revision":2,"nodule":null}','2027-01-04 21:35:52.999000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(3,3,'Roe^Ann','draw','{"review":3,"revision":2,"nodule":2}','2027-01-04 21:35:53.054000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(4,3,'Roe^Ann','correct','{"review":4,"revision":2,"nodule":2}','2027-01-04 21:35:53.071000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(5,3,'Roe^Ann','record_pathology','{"review":5,"revision":2,"nodule":2}','2027-01-04 21:35:53.080000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(6,3,'Roe^Ann','set_gland','{"review":6,"revision":2,"nodule":null}','2027-01-04 21:35:53.088000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(7,3,'Roe^Ann','set_report_text','{"review":7,"revision":2,"nodule":null}','2027-01-04 21:35:53.099000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(8,3,'Roe^Ann','accept','{"review":8,"revision":2,"nodule":1}','2027-01-04 21:35:53.111000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(9,3,'Roe^Ann','sign','{"review":9,"revision":2,"nodule":null}','2027-01-04 21:35:53.113000','PHANTOM-signed','THYRAD','signed');
INSERT INTO "audit_events" VALUES(10,1,'fixture','merge_patient','{"retired_id":true}','2027-01-04 21:35:53.128000','PHANTOM-delivered','THYRAD','delivered');
INSERT INTO "audit_events" VALUES(11,NULL,'fixture','merge_patient','{"surviving_id":true,"studies":1}','2027-01-04 21:35:53.130000','PHANTOM-merged','THYRAD',NULL);
CREATE TABLE blinded_grades (
	read_id INTEGER NOT NULL, 
	place INTEGER NOT NULL, 
	system TEXT NOT NULL, 
	category TEXT NOT NULL, 
	nodule_number INTEGER, 
	size_mm DOUBLE, 
	CONSTRAINT blinded_grades_pkey PRIMARY KEY (read_id, place, system), 
	CONSTRAINT blinded_grades_read_id_fkey FOREIGN KEY(read_id) REFERENCES blinded_reads (id) ON DELETE CASCADE
);
CREATE TABLE blinded_reads (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	revision_id INTEGER NOT NULL, 
	reader TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	document JSON NOT NULL, 
	CONSTRAINT blinded_reads_pkey PRIMARY KEY (id), 
	CONSTRAINT blinded_reads_study_id_reader_key UNIQUE (study_id, reader), 
	CONSTRAINT blinded_reads_id_fkey FOREIGN KEY(id) REFERENCES reviews (id) ON DELETE CASCADE, 
	CONSTRAINT blinded_reads_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT blinded_reads_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE
);
INSERT INTO "blinded_reads" VALUES(2,3,4,'Poe^Bo','2027-01-04 21:35:52.999000','[]');
CREATE TABLE blinded_sample (
	study_id INTEGER NOT NULL, 
	CONSTRAINT blinded_sample_pkey PRIMARY KEY (study_id), 
	CONSTRAINT blinded_sample_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE bundles (
	id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	labels JSON NOT NULL, 
	manifest JSON NOT NULL, 
	first_seen_at DATETIME NOT NULL, 
	CONSTRAINT bundles_pkey PRIMARY KEY (id)
);
INSERT INTO "bundles" VALUES('tiny-62b0da36dbf9','research','{"system":"kwak","classes":["2","3","4A","4B","4C","5"],"meaning":"suspicion"}','{"format_version":1,"name":"tiny","status":"research","labels":{"system":"kwak","classes":["2","3","4A","4B","4C","5"],"meaning":"suspicion"},"find":{"view":{"rows":64,"columns":64,"denoise":true,"clahe_clip":1.5},"outline_threshold":0.5,"detection_threshold":0.5,"neck_threshold":0.0,"shape_spread":0.1},"grade":{"crop":{"rows":32,"columns":32,"denoise":true,"clahe_clip":1.5},"crop_margin":0.25,"features":["sono.height_over_width"],"descriptors":["composition.mixed","composition.solid"]},"files":{"find.onnx":"922bf86be6c616a88bc5d2a0887a00a59353b6d6c73e5a3dd797805a03de5e72","golden/1.dcm":"7edbf414a2210795e7ed7005b40d97e0ad36c6a271617a9042be7f435cbb228a","golden/findings.json":"7988d84c9a3ff4c879aeea80832d6d579db9b18f2a353539b87a6379f597d4f7","grade.onnx":"c064b542e1342c06ce6415dbb873027d5120609131ff91e401cb1eee2036874d"},"training":{},"validation":{}}','2027-01-04 21:35:49.895000');
CREATE TABLE deliveries (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	revision_id INTEGER NOT NULL, 
	review_id INTEGER, 
	report_uid TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	failures INTEGER NOT NULL, 
	last_error TEXT, 
	next_attempt_at DATETIME NOT NULL, 
	lease_token TEXT, 
	created_at DATETIME NOT NULL, rejection TEXT, filed_as JSON, resumable BOOLEAN DEFAULT 0 NOT NULL, channel TEXT DEFAULT 'pacs' NOT NULL, refusal TEXT, 
	CONSTRAINT deliveries_pkey PRIMARY KEY (id), 
	CONSTRAINT deliveries_report_uid_key UNIQUE (report_uid), 
	CONSTRAINT deliveries_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT deliveries_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE, 
	CONSTRAINT deliveries_review_id_fkey FOREIGN KEY(review_id) REFERENCES reviews (id) ON DELETE CASCADE
);
INSERT INTO "deliveries" VALUES(1,1,1,1,'2.25.194987223435299708863004516283700243014',50,'delivered',0,NULL,'2027-01-04 21:36:42.965000',NULL,'2027-01-04 21:35:52.121000',NULL,NULL,0,'pacs',NULL);
INSERT INTO "deliveries" VALUES(2,1,1,1,'2.25.273165789589176255926951686288332984111',50,'waiting',0,NULL,'2027-01-04 21:35:52.124000',NULL,'2027-01-04 21:35:52.124000',NULL,NULL,0,'ris',NULL);
INSERT INTO "deliveries" VALUES(3,3,4,9,'2.25.217008190645832893071433661182913664296',50,'waiting',0,NULL,'2027-01-04 21:35:53.119000',NULL,'2027-01-04 21:35:53.119000',NULL,NULL,0,'pacs',NULL);
INSERT INTO "deliveries" VALUES(4,3,4,9,'2.25.90985953091384303569089494615971924929',50,'waiting',0,NULL,'2027-01-04 21:35:53.121000',NULL,'2027-01-04 21:35:53.121000',NULL,NULL,0,'ris',NULL);
CREATE TABLE delivery_objects (
	delivery_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	sop_uid TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	delivered_to TEXT, 
	delivered_at DATETIME, content TEXT, rejected_by INTEGER, unanswered INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT delivery_objects_pkey PRIMARY KEY (delivery_id, number), 
	CONSTRAINT delivery_objects_sop_uid_key UNIQUE (sop_uid), 
	CONSTRAINT delivery_objects_delivery_id_fkey FOREIGN KEY(delivery_id) REFERENCES deliveries (id) ON DELETE CASCADE
);
INSERT INTO "delivery_objects" VALUES(1,0,'2.25.194987223435299708863004516283700243014','39d47bbf1d3cb0a0ecce87c5cfcb7479c12c4f76bed9f13708f36a4b63ce40a0','dicom://PACS@127.0.0.1:45531','2027-01-04 21:35:52.974000',NULL,NULL,0);
CREATE TABLE destination (
	id INTEGER NOT NULL, 
	address TEXT NOT NULL, 
	mode TEXT, seen_at DATETIME, channel TEXT DEFAULT 'pacs' NOT NULL, 
	CONSTRAINT destination_pkey PRIMARY KEY (id)
);
INSERT INTO "destination" VALUES(1,'dicom://PACS@127.0.0.1:45531','signed_only','2027-01-04 21:35:49.897000','pacs');
INSERT INTO "destination" VALUES(2,'mllp://127.0.0.1:34089','signed_only','2027-01-04 21:35:49.899000','ris');
CREATE TABLE dismissals (
	study_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	up_to DATETIME NOT NULL, 
	CONSTRAINT dismissals_pkey PRIMARY KEY (study_id, kind), 
	CONSTRAINT dismissals_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE export_key (
	id INTEGER NOT NULL, 
	secret TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT export_key_pkey PRIMARY KEY (id)
);
CREATE TABLE findings (
	image_id INTEGER NOT NULL, 
	bundle_id TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	reason TEXT, 
	detail TEXT, 
	document JSON NOT NULL, 
	worker_id TEXT NOT NULL, 
	backend TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT findings_pkey PRIMARY KEY (image_id, bundle_id), 
	CONSTRAINT findings_image_id_fkey FOREIGN KEY(image_id) REFERENCES images (id) ON DELETE CASCADE, 
	CONSTRAINT findings_bundle_id_fkey FOREIGN KEY(bundle_id) REFERENCES bundles (id)
);
INSERT INTO "findings" VALUES(1,'tiny-62b0da36dbf9','analysed',NULL,NULL,'{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[],"measurements":[]}','fixture','cpu','2027-01-04 21:35:49.940000');
INSERT INTO "findings" VALUES(2,'tiny-62b0da36dbf9','analysed',NULL,NULL,'{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"measurements":[]}','fixture','cpu','2027-01-04 21:35:49.940000');
INSERT INTO "findings" VALUES(3,'tiny-62b0da36dbf9','analysed',NULL,NULL,'{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[],"measurements":[]}','fixture','cpu','2027-01-04 21:35:49.940000');
INSERT INTO "findings" VALUES(4,'tiny-62b0da36dbf9','analysed',NULL,NULL,'{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[],"measurements":[]}','fixture','cpu','2027-01-04 21:35:51.936000');
CREATE TABLE follow_up_entries (
	study_id INTEGER NOT NULL, 
	nodule INTEGER NOT NULL, 
	signature_id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	name TEXT NOT NULL, 
	system TEXT NOT NULL, 
	category TEXT NOT NULL, 
	referrer TEXT NOT NULL, 
	side TEXT, 
	size_mm DOUBLE, 
	priors JSON NOT NULL, 
	knew_pathology BOOLEAN NOT NULL, 
	scanned_on DATE NOT NULL, 
	book_from DATE NOT NULL, 
	due_on DATE NOT NULL, 
	closed_reason TEXT, 
	closed_reviewer TEXT, 
	closed_at DATETIME, 
	closed_by TEXT, 
	patient_key TEXT, 
	later_study_id INTEGER, 
	nondiagnostic BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT follow_up_entries_pkey PRIMARY KEY (study_id, nodule), 
	CONSTRAINT follow_up_entries_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT follow_up_entries_signature_id_fkey FOREIGN KEY(signature_id) REFERENCES reviews (id) ON DELETE CASCADE
);
INSERT INTO "follow_up_entries" VALUES(3,2,9,'rescan','benign','2','kwak','4C','',NULL,9.0,'[]',1,'2026-01-15','2026-12-16','2027-01-15',NULL,NULL,NULL,NULL,'PHANTOM-signed',NULL,0);
INSERT INTO "follow_up_entries" VALUES(3,1,9,'biopsy','table','1','kwak','4A','',NULL,14.7,'[]',1,'2026-01-15','2026-01-15','2026-01-15',NULL,NULL,NULL,NULL,'PHANTOM-signed',NULL,0);
CREATE TABLE "grades" (
	id INTEGER NOT NULL, 
	nodule_id INTEGER NOT NULL, 
	is_primary BOOLEAN NOT NULL, 
	system TEXT NOT NULL, 
	edition TEXT NOT NULL, 
	source TEXT NOT NULL, 
	category TEXT NOT NULL, 
	range_low TEXT NOT NULL, 
	range_high TEXT NOT NULL, 
	probabilities JSON NOT NULL, 
	advice TEXT, 
	advice_reason TEXT NOT NULL, biopsy_probability DOUBLE, advice_turns_on TEXT, 
	CONSTRAINT grades_pkey PRIMARY KEY (id), 
	CONSTRAINT grades_nodule_id_fkey FOREIGN KEY(nodule_id) REFERENCES nodules (id) ON DELETE CASCADE
);
INSERT INTO "grades" VALUES(1,1,1,'kwak','2011','model','4A','2','4B','{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445}','fna','4A: biopsy from 10 mm, else follow-up at any size.',0.5459,NULL);
INSERT INTO "grades" VALUES(2,1,0,'acr','2017','rules','TR3','TR3','TR5','{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889}','undetermined','The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.',0.1824,'composition.mixed');
INSERT INTO "grades" VALUES(3,1,0,'ctirads','2020','rules','4A','3','4B','{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958}','undetermined','The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.',0.3832,'composition.mixed, echogenicity.anechoic, echogenicity.very_hypoechoic, margin.ill_defined, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO "grades" VALUES(4,1,0,'eu','2017, advice of 2023','rules','3','3','5','{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007}','undetermined','The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.',0.4157,'echogenicity.anechoic, echogenicity.very_hypoechoic, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO "grades" VALUES(5,1,0,'kwak','2011','rules','4A','4A','4C','{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027}','fna','4A: biopsy from 10 mm, else follow-up at any size.',0.9269,'composition.mixed');
INSERT INTO "grades" VALUES(6,1,0,'ktirads','2021','rules','3','3','4','{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391}','undetermined','The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.',0.0468,NULL);
INSERT INTO "grades" VALUES(7,2,1,'kwak','2011','model','4A','2','4B','{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445}','fna','4A: biopsy from 10 mm, else follow-up at any size.',0.5459,NULL);
INSERT INTO "grades" VALUES(8,2,0,'acr','2017','rules','TR3','TR3','TR5','{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889}','undetermined','The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.',0.1824,'composition.mixed');
INSERT INTO "grades" VALUES(9,2,0,'ctirads','2020','rules','4A','3','4B','{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958}','undetermined','The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.',0.3832,'composition.mixed, echogenicity.anechoic, echogenicity.very_hypoechoic, margin.ill_defined, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO "grades" VALUES(10,2,0,'eu','2017, advice of 2023','rules','3','3','5','{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007}','undetermined','The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.',0.4157,'echogenicity.anechoic, echogenicity.very_hypoechoic, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO "grades" VALUES(11,2,0,'kwak','2011','rules','4A','4A','4C','{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027}','fna','4A: biopsy from 10 mm, else follow-up at any size.',0.9269,'composition.mixed');
INSERT INTO "grades" VALUES(12,2,0,'ktirads','2021','rules','3','3','4','{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391}','undetermined','The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.',0.0468,NULL);
CREATE TABLE images (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	sop_uid TEXT NOT NULL, 
	series_uid TEXT NOT NULL, 
	sop_class_uid TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	file TEXT NOT NULL, 
	state TEXT NOT NULL, 
	objection TEXT, 
	patient_id TEXT NOT NULL, 
	patient_issuer TEXT NOT NULL, 
	patient_name TEXT NOT NULL, 
	age_years INTEGER, 
	accession TEXT NOT NULL, 
	study_date DATE, 
	description TEXT NOT NULL, 
	synthetic BOOLEAN NOT NULL, 
	received_at DATETIME NOT NULL, 
	scanner TEXT DEFAULT '' NOT NULL, 
	frames INTEGER DEFAULT '1' NOT NULL, birth_date DATE, sex TEXT DEFAULT '' NOT NULL, refused BOOLEAN DEFAULT 0 NOT NULL, same_pixels BOOLEAN, indication TEXT DEFAULT '' NOT NULL, referrer TEXT DEFAULT '' NOT NULL, 
	CONSTRAINT images_pkey PRIMARY KEY (id), 
	CONSTRAINT images_study_id_digest_key UNIQUE (study_id, digest), 
	CONSTRAINT images_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "images" VALUES(1,1,'1.2.826.0.1.3680043.8.498.81552261882426729244440199682058450615','1.2.826.0.1.3680043.8.498.77849373736869516585534891389060986364','1.2.840.10008.5.1.4.1.1.6.1','2d4e2c742cb37fa29f66417c4335d3d0b57c146c42913336da38fe9dbc704b4e','sqlite/sent/0.dcm','accepted',NULL,'PHANTOM-delivered','THYRAD','SYNTHETIC^DELIVERED',50,'delivered','2026-01-15','US THYROID',1,'2027-01-04 21:35:49.921000','thyrad phantom',1,NULL,'',0,NULL,'','');
INSERT INTO "images" VALUES(2,3,'1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319','1.2.826.0.1.3680043.8.498.71184787556099896359117769707920019063','1.2.840.10008.5.1.4.1.1.6.1','994b6f2f2ad3498d7aeb90254a783f1c4a5a9440f7996e6e81ba81ac2f0d2343','sqlite/sent/1.dcm','accepted',NULL,'PHANTOM-signed','THYRAD','SYNTHETIC^SIGNED',50,'signed','2026-01-15','US THYROID',1,'2027-01-04 21:35:49.921000','thyrad phantom',1,NULL,'',0,NULL,'','');
INSERT INTO "images" VALUES(3,2,'1.2.826.0.1.3680043.8.498.58416358836485170615002940247621654908','1.2.826.0.1.3680043.8.498.37873846558947883275679820321879958449','1.2.840.10008.5.1.4.1.1.6.1','6f896656dfde8338e8ab46730a8eef98c31de795d2bd1afc8554c679cf2eb824','sqlite/sent/2.dcm','accepted',NULL,'PHANTOM-held','THYRAD','SYNTHETIC^HELD',50,'held','2026-01-15','US THYROID',1,'2027-01-04 21:35:49.921000','thyrad phantom',1,NULL,'',0,NULL,'','');
INSERT INTO "images" VALUES(4,3,'1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949','1.2.826.0.1.3680043.8.498.71184787556099896359117769707920019063','1.2.840.10008.5.1.4.1.1.6.1','4c8a4769f208bf116c651e0a19f83b255a07afc041fd73266de24394be63be00','sqlite/sent/3.dcm','accepted',NULL,'PHANTOM-signed','THYRAD','SYNTHETIC^SIGNED',50,'signed','2026-01-15','US THYROID',1,'2027-01-04 21:35:51.631000','thyrad phantom',1,NULL,'',0,NULL,'','');
INSERT INTO "images" VALUES(5,2,'1.2.826.0.1.3680043.8.498.58416358836485170615002940247621654908','1.2.826.0.1.3680043.8.498.37873846558947883275679820321879958449','1.2.840.10008.5.1.4.1.1.6.1','2ed7536fcb7ad3cb6345dcf9bd61924b1690474dad8a4cfacbf895ed5bdb8ee1','sqlite/sent/4.dcm','held','other_pixels','PHANTOM-held','THYRAD','SYNTHETIC^HELD',50,'held','2026-01-15','US THYROID',1,'2027-01-04 21:35:51.631000','thyrad phantom',1,NULL,'',0,0,'','');
INSERT INTO "images" VALUES(6,4,'1.2.826.0.1.3680043.8.498.12219406884384351536434559402637848046','1.2.826.0.1.3680043.8.498.47936976415652486502388455870607778306','1.2.840.10008.5.1.4.1.1.6.1','d5ca943362072b661938d7b70160655382643403fdd29ab277c1821d66231ced','sqlite/sent/5.dcm','accepted',NULL,'PHANTOM-queued','THYRAD','SYNTHETIC^QUEUED',50,'queued','2026-01-15','US THYROID',1,'2027-01-04 21:35:53.137000','thyrad phantom',1,NULL,'',0,NULL,'','');
CREATE TABLE jobs (
	image_id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	priority INTEGER NOT NULL, 
	queued_at DATETIME NOT NULL, 
	crashes INTEGER NOT NULL, 
	lease_token TEXT, 
	lease_expires_at DATETIME, 
	worker_id TEXT, 
	process_id INTEGER, 
	CONSTRAINT jobs_pkey PRIMARY KEY (image_id), 
	CONSTRAINT jobs_image_id_fkey FOREIGN KEY(image_id) REFERENCES images (id) ON DELETE CASCADE, 
	CONSTRAINT jobs_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "jobs" VALUES(6,4,50,'2027-01-04 21:35:53.137000',0,NULL,NULL,NULL,NULL);
CREATE TABLE login_links (
	digest TEXT NOT NULL, 
	name TEXT, 
	roles TEXT NOT NULL, 
	made_by TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT login_links_pkey PRIMARY KEY (digest)
);
CREATE TABLE nodules (
	id INTEGER NOT NULL, 
	revision_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	rank INTEGER NOT NULL, 
	size_mm DOUBLE, 
	size_is_lower_bound BOOLEAN, 
	composition TEXT, 
	echogenicity TEXT, 
	shape TEXT, 
	margin TEXT, 
	foci TEXT, 
	not_assessed TEXT NOT NULL, 
	key_sop_uid TEXT NOT NULL, 
	key_frame INTEGER NOT NULL, 
	disagreement BOOLEAN NOT NULL, 
	document JSON NOT NULL, risk DOUBLE, risk_meaning TEXT, risk_prevalence DOUBLE, name TEXT, side TEXT, level TEXT, dimensions TEXT, measurement_doubts TEXT, sonographer_number INTEGER, length_mm DOUBLE, width_mm DOUBLE, depth_mm DOUBLE, volume_ml DOUBLE, origins JSON, acr_points INTEGER, 
	CONSTRAINT nodules_pkey PRIMARY KEY (id), 
	CONSTRAINT nodules_revision_id_number_key UNIQUE (revision_id, number), 
	CONSTRAINT nodules_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE
);
INSERT INTO "nodules" VALUES(1,3,1,1,14.7,1,'solid',NULL,'wider',NULL,NULL,'composition.cystic, composition.spongiform, echogenicity, margin, foci','1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319',1,0,'{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}',NULL,NULL,NULL,'1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"size":"outline"}',3);
INSERT INTO "nodules" VALUES(2,4,1,1,14.7,1,'solid',NULL,'wider',NULL,NULL,'composition.cystic, composition.spongiform, echogenicity, margin, foci','1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319',1,0,'{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}',NULL,NULL,NULL,'1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"size":"outline"}',3);
CREATE TABLE pathology (
	study_id INTEGER NOT NULL, 
	review_id INTEGER NOT NULL, 
	nodule_number INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	result TEXT NOT NULL, 
	diagnosis TEXT NOT NULL, 
	bethesda INTEGER, 
	sampled_on DATE, 
	CONSTRAINT pathology_pkey PRIMARY KEY (study_id, nodule_number, kind), 
	CONSTRAINT pathology_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT pathology_review_id_fkey FOREIGN KEY(review_id) REFERENCES reviews (id) ON DELETE CASCADE
);
INSERT INTO "pathology" VALUES(3,5,2,'cytology','benign','',2,NULL);
CREATE TABLE patient_merges (
	old_id TEXT NOT NULL, 
	old_issuer TEXT NOT NULL, 
	into_id TEXT NOT NULL, 
	into_issuer TEXT NOT NULL, 
	patient_id TEXT NOT NULL, 
	patient_issuer TEXT NOT NULL, 
	operation TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT patient_merges_pkey PRIMARY KEY (old_id, old_issuer)
);
INSERT INTO "patient_merges" VALUES('PHANTOM-delivered','THYRAD','PHANTOM-merged','THYRAD','PHANTOM-merged','THYRAD','20ae075379c1ae24f3590ff6fa76245f','2027-01-04 21:35:53.126000');
CREATE TABLE possible_findings (
	revision_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	key_sop_uid TEXT NOT NULL, 
	document JSON NOT NULL, 
	CONSTRAINT possible_findings_pkey PRIMARY KEY (revision_id, number), 
	CONSTRAINT possible_findings_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE
);
CREATE TABLE prior_requests (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	prior_uid TEXT NOT NULL, 
	state TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	last_error TEXT, 
	next_attempt_at DATETIME NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT prior_requests_pkey PRIMARY KEY (id), 
	CONSTRAINT prior_requests_study_id_prior_uid_key UNIQUE (study_id, prior_uid), 
	CONSTRAINT prior_requests_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "prior_requests" VALUES(1,4,'','waiting',0,0,NULL,'2027-01-04 21:35:53.138000','2027-01-04 21:35:53.138000');
CREATE TABLE reading_grades (
	reading_id INTEGER NOT NULL, 
	is_primary BOOLEAN NOT NULL, 
	system TEXT NOT NULL, 
	edition TEXT NOT NULL, 
	source TEXT NOT NULL, 
	category TEXT NOT NULL, 
	range_low TEXT NOT NULL, 
	range_high TEXT NOT NULL, 
	probabilities JSON NOT NULL, 
	advice TEXT, 
	advice_reason TEXT NOT NULL, biopsy_probability DOUBLE, advice_turns_on TEXT, 
	CONSTRAINT reading_grades_pkey PRIMARY KEY (reading_id, system), 
	CONSTRAINT reading_grades_reading_id_fkey FOREIGN KEY(reading_id) REFERENCES readings (id) ON DELETE CASCADE
);
INSERT INTO "reading_grades" VALUES(1,0,'acr','2017','reader','TR5','TR5','TR5','{"TR1":0.0,"TR2":0.0,"TR3":0.0,"TR4":0.0,"TR5":1.0}','undetermined','The advice depends on the size, which is a lower bound. TR5: biopsy from 10 mm, else follow-up from 5 mm.',0.0,NULL);
INSERT INTO "reading_grades" VALUES(1,0,'ctirads','2020','reader','4B','4B','4B','{"2":0.0,"3":0.0,"4A":0.0,"4B":1.0,"4C":0.0,"5":0.0}','undetermined','The advice depends on the size, which is a lower bound. 4B: biopsy over 10 mm, else follow-up at any size.',0.0,NULL);
INSERT INTO "reading_grades" VALUES(1,0,'eu','2017, advice of 2023','reader','5','5','5','{"2":0.0,"3":0.0,"4":0.0,"5":1.0}','undetermined','The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.',0.0,NULL);
INSERT INTO "reading_grades" VALUES(1,1,'kwak','2011','reader','4C','4C','4C','{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0}','undetermined','The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.',0.0,NULL);
INSERT INTO "reading_grades" VALUES(1,0,'ktirads','2021','reader','5','5','5','{"2":0.0,"3":0.0,"4":0.0,"5":1.0}','undetermined','The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.',0.0,NULL);
INSERT INTO "reading_grades" VALUES(2,0,'acr','2017','rules','TR3','TR3','TR5','{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889}','undetermined','The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.',0.1824,'composition.mixed');
INSERT INTO "reading_grades" VALUES(2,0,'ctirads','2020','rules','4A','3','4B','{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958}','undetermined','The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.',0.3832,'composition.mixed, echogenicity.anechoic, echogenicity.very_hypoechoic, margin.ill_defined, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO "reading_grades" VALUES(2,0,'eu','2017, advice of 2023','rules','3','3','5','{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007}','undetermined','The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.',0.4157,'echogenicity.anechoic, echogenicity.very_hypoechoic, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO "reading_grades" VALUES(2,1,'kwak','2011','model','4A','2','4B','{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445}','fna','4A: biopsy from 10 mm, else follow-up at any size.',0.5459,NULL);
INSERT INTO "reading_grades" VALUES(2,0,'ktirads','2021','rules','3','3','4','{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391}','undetermined','The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.',0.0468,NULL);
CREATE TABLE readings (
	id INTEGER NOT NULL, 
	revision_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	key_frame INTEGER NOT NULL, 
	rank INTEGER, 
	merged_into INTEGER, 
	decision TEXT NOT NULL, 
	not_assessed TEXT NOT NULL, 
	key_sop_uid TEXT NOT NULL, 
	look TEXT, 
	side TEXT, 
	composition TEXT, 
	echogenicity TEXT, 
	shape TEXT, 
	margin TEXT, 
	foci TEXT, 
	reviewer TEXT, 
	size_mm DOUBLE, 
	size_is_lower_bound BOOLEAN, 
	disagreement BOOLEAN NOT NULL, 
	reviewed_at DATETIME, 
	edits JSON NOT NULL, 
	document JSON NOT NULL, risk DOUBLE, risk_meaning TEXT, risk_prevalence DOUBLE, name TEXT, level TEXT, dimensions TEXT, measurement_doubts TEXT, sonographer_number INTEGER, length_mm DOUBLE, width_mm DOUBLE, depth_mm DOUBLE, volume_ml DOUBLE, origins JSON, acr_points INTEGER, prior_study_uid TEXT, prior_nodule INTEGER, prior_study_date DATE, prior_volume_ml DOUBLE, growth TEXT, volume_change DOUBLE, 
	CONSTRAINT readings_pkey PRIMARY KEY (id), 
	CONSTRAINT readings_revision_id_number_key UNIQUE (revision_id, number), 
	CONSTRAINT readings_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE
);
INSERT INTO "readings" VALUES(1,4,2,1,1,NULL,'added','','1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949',NULL,NULL,'solid','hypoechoic','taller','smooth','none_seen','Roe^Ann',9.0,1,0,'2027-01-04 21:35:53.071000','{"descriptors":{"composition":"solid","echogenicity":"hypoechoic","shape":"taller","margin":"smooth","foci":[]},"settled":{"composition":{"cystic":0.0,"spongiform":0.0,"mixed":0.0,"solid":1.0},"echogenicity":{"anechoic":0.0,"hyperechoic":0.0,"isoechoic":0.0,"hypoechoic":1.0,"very_hypoechoic":0.0},"shape":{"wider":0.0,"taller":1.0},"margin":{"smooth":1.0,"ill_defined":0.0,"lobulated":0.0,"irregular":0.0,"extrathyroidal":0.0},"foci":{"comet_tail":0.0,"macro":0.0,"rim":0.0,"punctate":0.0}},"side":null,"dimensions_mm":[],"axes_mm":[],"at_least":false,"prior":null,"level":null,"corrected_mm":{},"drawn":[["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}]],"replaced":[],"inherited":[],"unmerged":null,"first_merged_into":null,"left_behind":[],"lent":[]}','{"views":[["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}]],"key_view":["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}],"size":{"largest_mm":9.0,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"cystic":0.0,"spongiform":0.0,"mixed":0.0,"solid":1.0},"echogenicity":{"anechoic":0.0,"hyperechoic":0.0,"isoechoic":0.0,"hypoechoic":1.0,"very_hypoechoic":0.0},"shape":{"wider":0.0,"taller":1.0},"margin":{"smooth":1.0,"ill_defined":0.0,"lobulated":0.0,"irregular":0.0,"extrathyroidal":0.0},"foci":{"comet_tail":0.0,"macro":0.0,"rim":0.0,"punctate":0.0}},"not_assessed":[],"grade":{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"acr","edition":"2017","source":"reader","category":"TR5","range":["TR5","TR5"],"probabilities":{"TR1":0.0,"TR2":0.0,"TR3":0.0,"TR4":0.0,"TR5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR5: biopsy from 10 mm, else follow-up from 5 mm.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"reader","category":"4B","range":["4B","4B"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":1.0,"4C":0.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4B: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}',NULL,NULL,NULL,'2',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"size":"outline"}',7,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "readings" VALUES(2,4,1,1,2,NULL,'accepted','composition.cystic, composition.spongiform, echogenicity, margin, foci','1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319',NULL,NULL,'solid',NULL,'wider',NULL,NULL,'Roe^Ann',14.7,1,0,'2027-01-04 21:35:53.111000','{"descriptors":{"composition":null,"echogenicity":null,"shape":null,"margin":null,"foci":null},"settled":null,"side":null,"dimensions_mm":[],"axes_mm":[],"at_least":false,"prior":null,"level":null,"corrected_mm":{},"drawn":[],"replaced":[],"inherited":[],"unmerged":null,"first_merged_into":null,"left_behind":[],"lent":[]}','{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}',NULL,NULL,NULL,'1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"size":"outline"}',3,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE rejections (
	sop_uid TEXT NOT NULL, 
	study_uid TEXT NOT NULL, 
	study_id INTEGER NOT NULL, 
	CONSTRAINT rejections_pkey PRIMARY KEY (sop_uid, study_uid), 
	CONSTRAINT rejections_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE removals (
	digest TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	done BOOLEAN NOT NULL, 
	ordered_at DATETIME NOT NULL, 
	CONSTRAINT removals_pkey PRIMARY KEY (digest)
);
CREATE TABLE reprocessings (
	study_id INTEGER NOT NULL, 
	revision INTEGER NOT NULL, 
	last_image_id INTEGER NOT NULL, 
	CONSTRAINT reprocessings_pkey PRIMARY KEY (study_id), 
	CONSTRAINT reprocessings_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE restore_marks (
	id INTEGER NOT NULL, 
	mark TEXT NOT NULL, 
	restored_at DATETIME, 
	restored_on DATE, 
	CONSTRAINT restore_marks_pkey PRIMARY KEY (id)
);
INSERT INTO "restore_marks" VALUES(1,'1',NULL,NULL);
CREATE TABLE review_requests (
	study_id INTEGER NOT NULL, 
	request_id TEXT NOT NULL, 
	CONSTRAINT review_requests_pkey PRIMARY KEY (study_id, request_id), 
	CONSTRAINT review_requests_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE reviewed_revisions (
	revision_id INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	signature_id INTEGER, 
	last_signature_id INTEGER, 
	status TEXT NOT NULL, 
	summary TEXT NOT NULL, 
	notes TEXT NOT NULL, 
	nodules INTEGER NOT NULL, report_entries JSON, 
	CONSTRAINT reviewed_revisions_pkey PRIMARY KEY (revision_id), 
	CONSTRAINT reviewed_revisions_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE, 
	CONSTRAINT reviewed_revisions_signature_id_fkey FOREIGN KEY(signature_id) REFERENCES reviews (id) ON DELETE CASCADE, 
	CONSTRAINT reviewed_revisions_last_signature_id_fkey FOREIGN KEY(last_signature_id) REFERENCES reviews (id) ON DELETE SET NULL
);
INSERT INTO "reviewed_revisions" VALUES(1,1,1,1,'no_nodule','Nodules: none detected in 1 of 1 images.','Lymph nodes were not assessed.',0,NULL);
INSERT INTO "reviewed_revisions" VALUES(4,9,9,9,'graded','Nodules: 2 detected; 2 of 2 images analysed.','Lymph nodes were not assessed.',2,'{"indication":null,"referrer":null,"comparison":null,"surgery":null,"echotexture":"heterogeneous","vascularity":null,"nodes_surveyed":null,"other_findings":"A thyroglossal cyst.","impression":null,"images_discarded":null,"structures":{}}');
CREATE TABLE reviews (
	id INTEGER NOT NULL, 
	revision_id INTEGER NOT NULL, 
	nodule_number INTEGER, 
	action TEXT NOT NULL, 
	reviewer TEXT NOT NULL, 
	content JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT reviews_pkey PRIMARY KEY (id), 
	CONSTRAINT reviews_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE
);
INSERT INTO "reviews" VALUES(1,1,NULL,'sign','Roe^Ann','{"result":{"status":"no_nodule","complete":true,"summary":"Nodules: none detected in 1 of 1 images.","notes":["Lymph nodes were not assessed."],"nodules":[],"possible_findings":[],"structures":[]},"numbers":[],"sides":{},"text":"THYROID ULTRASOUND, 15 January 2026\n\nINDICATION\nNot provided.\n\nCOMPARISON\nNone available.\n\nFINDINGS\nRight lobe: not measured.\nLeft lobe: not measured.\n\nNodules: none detected in 1 of 1 images.\n\nLymph nodes were not assessed.\n\nIMPRESSION\nNo thyroid nodule detected.\n\nSynthetic: these images are phantoms, and show no patient.\nPrepared with thyrad, model tiny-62b0da36dbf9 (research). thyrad is not a certified medical device.\nSigned by Ann Roe on 4 January 2027 at 21:35 UTC.","names":{},"impression":"No thyroid nodule detected.","fields":{"indication":"","referrer":"","comparison":"None available","surgery":"","right_lobe":"not measured","left_lobe":"not measured","isthmus_mm":"","thyroid_volume_ml":"","echotexture":"","vascularity":"","nodule_count":"0","lymph_nodes":"Lymph nodes were not assessed.","other_findings":"","impression":"No thyroid nodule detected.","nodule_1_name":"","nodule_1_location":"","nodule_1_size":"","nodule_1_volume_ml":"","nodule_1_features":"","nodule_1_points":"","nodule_1_category":"","nodule_1_growth":"","nodule_1_recommendation":"","nodule_2_name":"","nodule_2_location":"","nodule_2_size":"","nodule_2_volume_ml":"","nodule_2_features":"","nodule_2_points":"","nodule_2_category":"","nodule_2_growth":"","nodule_2_recommendation":"","nodule_3_name":"","nodule_3_location":"","nodule_3_size":"","nodule_3_volume_ml":"","nodule_3_features":"","nodule_3_points":"","nodule_3_category":"","nodule_3_growth":"","nodule_3_recommendation":"","nodule_4_name":"","nodule_4_location":"","nodule_4_size":"","nodule_4_volume_ml":"","nodule_4_features":"","nodule_4_points":"","nodule_4_category":"","nodule_4_growth":"","nodule_4_recommendation":""},"is_amendment":false,"findings":{"gland":{"surgery":null,"right":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"left":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"isthmus_mm":null,"volume_ml":null,"volume_factor":0.524,"echotexture":null,"vascularity":null},"nodules":[],"lymph_nodes":[],"nodes_surveyed":false,"beds":[],"other_structures":[],"other_findings":"","impression_replaced":false}}','2027-01-04 21:35:51.982000');
INSERT INTO "reviews" VALUES(2,4,NULL,'blind_read','Poe^Bo','{"nodules":[]}','2027-01-04 21:35:52.999000');
INSERT INTO "reviews" VALUES(3,4,2,'draw','Roe^Ann','{"sop_uid":"1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949","frame":1,"outline":[[20,40],[50,40],[50,60],[20,60]]}','2027-01-04 21:35:53.054000');
INSERT INTO "reviews" VALUES(4,4,2,'correct','Roe^Ann','{"composition":"solid","echogenicity":"hypoechoic","shape":"taller","margin":"smooth","foci":[]}','2027-01-04 21:35:53.071000');
INSERT INTO "reviews" VALUES(5,4,2,'record_pathology','Roe^Ann','{"kind":"cytology","result":null,"bethesda":2,"diagnosis":"","sampled_on":null}','2027-01-04 21:35:53.080000');
INSERT INTO "reviews" VALUES(6,4,NULL,'set_gland','Roe^Ann','{"echotexture":"heterogeneous"}','2027-01-04 21:35:53.087000');
INSERT INTO "reviews" VALUES(7,4,NULL,'set_report_text','Roe^Ann','{"item":"other_findings","text":"A thyroglossal cyst."}','2027-01-04 21:35:53.099000');
INSERT INTO "reviews" VALUES(8,4,1,'accept','Roe^Ann','{"on_signing":true}','2027-01-04 21:35:53.111000');
INSERT INTO "reviews" VALUES(9,4,NULL,'sign','Roe^Ann','{"result":{"status":"graded","complete":true,"summary":"Nodules: 2 detected; 2 of 2 images analysed.","notes":["Lymph nodes were not assessed."],"nodules":[{"views":[["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}]],"key_view":["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}],"size":{"largest_mm":9.0,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"cystic":0.0,"spongiform":0.0,"mixed":0.0,"solid":1.0},"echogenicity":{"anechoic":0.0,"hyperechoic":0.0,"isoechoic":0.0,"hypoechoic":1.0,"very_hypoechoic":0.0},"shape":{"wider":0.0,"taller":1.0},"margin":{"smooth":1.0,"ill_defined":0.0,"lobulated":0.0,"irregular":0.0,"extrathyroidal":0.0},"foci":{"comet_tail":0.0,"macro":0.0,"rim":0.0,"punctate":0.0}},"not_assessed":[],"grade":{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"acr","edition":"2017","source":"reader","category":"TR5","range":["TR5","TR5"],"probabilities":{"TR1":0.0,"TR2":0.0,"TR3":0.0,"TR4":0.0,"TR5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR5: biopsy from 10 mm, else follow-up from 5 mm.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"reader","category":"4B","range":["4B","4B"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":1.0,"4C":0.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4B: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false},{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}],"possible_findings":[],"structures":[]},"numbers":[2,1],"sides":{},"text":"THYROID ULTRASOUND, 15 January 2026\n\nINDICATION\nNot provided.\n\nCOMPARISON\nNone available.\n\nFINDINGS\nRight lobe: not measured.\nLeft lobe: not measured.\nEchotexture: heterogeneous.\n\nNodules: 2.\n\nNodule 1: side not stated, at least 14.7 mm.\n  Solid, echogenicity not assessed, wider than tall, margin not assessed, echogenic foci not assessed.\n  Kwak TI-RADS 4A, low suspicion.\n\nNodule 2: side not stated, at least 9 mm.\n  Solid, hypoechoic, taller than wide, smooth margin, no echogenic foci.\n  Kwak TI-RADS 4C, moderate suspicion.\n  Benign cytology (Bethesda II).\n\nLymph nodes were not assessed.\n\nOther findings: A thyroglossal cyst.\n\nIMPRESSION\n1. Heterogeneous thyroid.\n2. Nodule 1 (side not stated): at least 14.7 mm, Kwak TI-RADS 4A. Fine-needle aspiration is recommended.\n3. Nodule 2 (side not stated): at least 9 mm, Kwak TI-RADS 4C. In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.\n4. See the other findings above.\n\nSynthetic: these images are phantoms, and show no patient.\nPrepared with thyrad, model tiny-62b0da36dbf9 (research). thyrad is not a certified medical device.\nSigned by Ann Roe on 4 January 2027 at 21:35 UTC.","names":{"1":"1","2":"2"},"impression":"1. Heterogeneous thyroid.\n2. Nodule 1 (side not stated): at least 14.7 mm, Kwak TI-RADS 4A. Fine-needle aspiration is recommended.\n3. Nodule 2 (side not stated): at least 9 mm, Kwak TI-RADS 4C. In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.\n4. See the other findings above.","fields":{"indication":"","referrer":"","comparison":"None available","surgery":"","right_lobe":"not measured","left_lobe":"not measured","isthmus_mm":"","thyroid_volume_ml":"","echotexture":"heterogeneous","vascularity":"","nodule_count":"2","lymph_nodes":"Lymph nodes were not assessed.","other_findings":"A thyroglossal cyst.","impression":"1. Heterogeneous thyroid.\n2. Nodule 1 (side not stated): at least 14.7 mm, Kwak TI-RADS 4A. Fine-needle aspiration is recommended.\n3. Nodule 2 (side not stated): at least 9 mm, Kwak TI-RADS 4C. In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.\n4. See the other findings above.","nodule_1_name":"1","nodule_1_location":"side not stated","nodule_1_size":"at least 14.7 mm","nodule_1_volume_ml":"","nodule_1_features":"solid, echogenicity not assessed, wider than tall, margin not assessed, echogenic foci not assessed","nodule_1_points":"","nodule_1_category":"Kwak TI-RADS 4A","nodule_1_growth":"","nodule_1_recommendation":"Fine-needle aspiration is recommended.","nodule_2_name":"2","nodule_2_location":"side not stated","nodule_2_size":"at least 9 mm","nodule_2_volume_ml":"","nodule_2_features":"solid, hypoechoic, taller than wide, smooth margin, no echogenic foci","nodule_2_points":"","nodule_2_category":"Kwak TI-RADS 4C","nodule_2_growth":"","nodule_2_recommendation":"In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.","nodule_3_name":"","nodule_3_location":"","nodule_3_size":"","nodule_3_volume_ml":"","nodule_3_features":"","nodule_3_points":"","nodule_3_category":"","nodule_3_growth":"","nodule_3_recommendation":"","nodule_4_name":"","nodule_4_location":"","nodule_4_size":"","nodule_4_volume_ml":"","nodule_4_features":"","nodule_4_points":"","nodule_4_category":"","nodule_4_growth":"","nodule_4_recommendation":""},"is_amendment":false,"findings":{"gland":{"surgery":null,"right":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"left":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"isthmus_mm":null,"volume_ml":null,"volume_factor":0.524,"echotexture":"heterogeneous","vascularity":null},"nodules":[{"id":1,"name":"1","tracking_uid":"2.25.79792740734585477573033961399687158483","described":true,"side":null,"level":null,"size":{"mm":[14.7],"axes":[null],"volume_ml":null,"at_least":true},"largest_mm":14.7,"descriptors":{"composition":["solid"],"shape":["wider"]},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"system":"kwak","system_name":"Kwak TI-RADS","category":"4A","points":null,"points_by_group":{},"prior":null,"first":null,"pathology":[],"recommendation":{"kind":"biopsy","reason":"table","months":[],"dates":[],"pathology":null},"doubts":null},{"id":2,"name":"2","tracking_uid":"2.25.189509352988405105000778390602073977311","described":true,"side":null,"level":null,"size":{"mm":[9.0],"axes":[null],"volume_ml":null,"at_least":true},"largest_mm":9.0,"descriptors":{"composition":["solid"],"echogenicity":["hypoechoic"],"shape":["taller"],"margin":["smooth"],"foci":[]},"not_assessed":[],"system":"kwak","system_name":"Kwak TI-RADS","category":"4C","points":null,"points_by_group":{},"prior":null,"first":null,"pathology":[{"kind":"cytology","result":"benign","bethesda":2,"diagnosis":"","sampled_on":null}],"recommendation":{"kind":"rescan","reason":"benign","months":[12,24,36,48,60],"dates":["2027-01-15","2028-01-15","2029-01-15","2030-01-15","2031-01-15"],"pathology":{"kind":"cytology","result":"benign","bethesda":2,"diagnosis":"","sampled_on":null}},"doubts":null}],"lymph_nodes":[],"nodes_surveyed":false,"beds":[],"other_structures":[],"other_findings":"A thyroglossal cyst.","impression_replaced":false}}','2027-01-04 21:35:53.111000');
CREATE TABLE revision_images (
	revision_id INTEGER NOT NULL, 
	image_id INTEGER NOT NULL, 
	CONSTRAINT revision_images_pkey PRIMARY KEY (revision_id, image_id), 
	CONSTRAINT revision_images_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE, 
	CONSTRAINT revision_images_image_id_fkey FOREIGN KEY(image_id) REFERENCES images (id) ON DELETE CASCADE
);
INSERT INTO "revision_images" VALUES(1,1);
INSERT INTO "revision_images" VALUES(2,3);
INSERT INTO "revision_images" VALUES(3,2);
INSERT INTO "revision_images" VALUES(4,4);
INSERT INTO "revision_images" VALUES(4,2);
CREATE TABLE revisions (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	bundle_id TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	status TEXT NOT NULL, 
	complete BOOLEAN NOT NULL, 
	summary TEXT NOT NULL, 
	notes TEXT NOT NULL, 
	images INTEGER NOT NULL, 
	images_analysed INTEGER NOT NULL, 
	nodules INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT revisions_pkey PRIMARY KEY (id), 
	CONSTRAINT revisions_study_id_number_key UNIQUE (study_id, number), 
	CONSTRAINT revisions_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE, 
	CONSTRAINT revisions_bundle_id_fkey FOREIGN KEY(bundle_id) REFERENCES bundles (id)
);
INSERT INTO "revisions" VALUES(1,1,1,'tiny-62b0da36dbf9','d5dbf0e25b558bde3b2eff41934737c2465ce4d3d04c3b3e5cbe7678e765890d','no_nodule',1,'Nodules: none detected in 1 of 1 images.','Lymph nodes were not assessed.',1,1,0,'2027-01-04 21:35:49.975000');
INSERT INTO "revisions" VALUES(2,2,1,'tiny-62b0da36dbf9','93775a8f9fd52117dea1c121015a17a3a04c6f2650f6e30ec5932fbbc006ccb0','no_nodule',1,'Nodules: none detected in 1 of 1 images.','Lymph nodes were not assessed.',1,1,0,'2027-01-04 21:35:49.975000');
INSERT INTO "revisions" VALUES(3,3,1,'tiny-62b0da36dbf9','40e10d70e8bbaa2abad8abc10456b8ea54fa711722f489a3ec3699875669fb1f','graded',1,'Nodules: 1 detected; 1 of 1 images analysed.','Lymph nodes were not assessed.',1,1,1,'2027-01-04 21:35:49.975000');
INSERT INTO "revisions" VALUES(4,3,2,'tiny-62b0da36dbf9','57e6f990d89b6d6b58c90a5cd2e0fac513a360ef5968b8c3ad2e05a56d85d0e9','graded',1,'Nodules: 1 detected; 2 of 2 images analysed.','Lymph nodes were not assessed.',2,2,1,'2027-01-04 21:35:51.952000');
CREATE TABLE search_terms (
	study_id INTEGER NOT NULL, 
	term TEXT NOT NULL, 
	CONSTRAINT search_terms_pkey PRIMARY KEY (study_id, term), 
	CONSTRAINT search_terms_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "search_terms" VALUES(2,'held');
INSERT INTO "search_terms" VALUES(2,'phantomheld');
INSERT INTO "search_terms" VALUES(2,'syntheticheld');
INSERT INTO "search_terms" VALUES(3,'phantomsigned');
INSERT INTO "search_terms" VALUES(3,'signed');
INSERT INTO "search_terms" VALUES(3,'syntheticsigned');
INSERT INTO "search_terms" VALUES(1,'delivered');
INSERT INTO "search_terms" VALUES(1,'merged');
INSERT INTO "search_terms" VALUES(1,'phantomdelivered');
INSERT INTO "search_terms" VALUES(1,'phantommerged');
INSERT INTO "search_terms" VALUES(1,'syntheticdelivered');
INSERT INTO "search_terms" VALUES(4,'phantomqueued');
INSERT INTO "search_terms" VALUES(4,'queued');
INSERT INTO "search_terms" VALUES(4,'syntheticqueued');
CREATE TABLE sessions (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	roles TEXT NOT NULL, 
	id_token TEXT, 
	seen_at DATETIME NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT sessions_pkey PRIMARY KEY (digest)
);
CREATE TABLE showings (
	study_id INTEGER NOT NULL, 
	reader TEXT NOT NULL, 
	shown_at DATETIME NOT NULL, 
	CONSTRAINT showings_pkey PRIMARY KEY (study_id, reader), 
	CONSTRAINT showings_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "showings" VALUES(1,'roe^ann','2027-01-04 21:35:52.127000');
INSERT INTO "showings" VALUES(3,'poe^bo','2027-01-04 21:35:53.000000');
INSERT INTO "showings" VALUES(3,'roe^ann','2027-01-04 21:35:53.064000');
CREATE TABLE site_spool (
	id INTEGER NOT NULL, 
	spool_id TEXT NOT NULL, 
	CONSTRAINT site_spool_pkey PRIMARY KEY (id)
);
INSERT INTO "site_spool" VALUES(1,'35d9a064439af96571947d3714a1ca0f');
CREATE TABLE structures (
	revision_id INTEGER NOT NULL, 
	place INTEGER NOT NULL, 
	structure TEXT NOT NULL, 
	neck_level TEXT, 
	side TEXT, 
	level TEXT, 
	dimensions TEXT, 
	measurement_doubts TEXT, 
	sonographer_number INTEGER, 
	length_mm DOUBLE, 
	width_mm DOUBLE, 
	depth_mm DOUBLE, 
	volume_ml DOUBLE, 
	origins JSON, 
	review_state TEXT, 
	assessment TEXT, 
	document JSON NOT NULL, 
	CONSTRAINT structures_pkey PRIMARY KEY (revision_id, place), 
	CONSTRAINT structures_revision_id_fkey FOREIGN KEY(revision_id) REFERENCES revisions (id) ON DELETE CASCADE
);
CREATE TABLE studies (
	id INTEGER NOT NULL, 
	study_uid TEXT NOT NULL, 
	patient_id TEXT NOT NULL, 
	patient_issuer TEXT NOT NULL, 
	patient_name TEXT NOT NULL, 
	age_years INTEGER, 
	accession TEXT NOT NULL, 
	study_date DATE, 
	description TEXT NOT NULL, 
	synthetic BOOLEAN NOT NULL, 
	priority INTEGER NOT NULL, 
	deliverable BOOLEAN NOT NULL, 
	system TEXT, 
	bundle_id TEXT, 
	held BOOLEAN NOT NULL, 
	analysing BOOLEAN NOT NULL, 
	due_at DATETIME, 
	revision INTEGER NOT NULL, 
	received_at DATETIME NOT NULL, 
	scanner TEXT DEFAULT '' NOT NULL, 
	settled_status TEXT, 
	settled_stage TEXT DEFAULT 'unread' NOT NULL, 
	suspicion INTEGER DEFAULT '1' NOT NULL, 
	grade_bits BIGINT DEFAULT '0' NOT NULL, 
	status TEXT GENERATED ALWAYS AS (CASE WHEN held THEN 'held' WHEN due_at IS NOT NULL THEN 'pending' ELSE settled_status END) VIRTUAL, 
	review TEXT GENERATED ALWAYS AS (CASE WHEN settled_stage = 'signed' AND NOT held AND due_at IS NULL THEN 'signed' ELSE 'preliminary' END) VIRTUAL, 
	review_stage TEXT GENERATED ALWAYS AS (CASE WHEN settled_stage = 'signed' AND (held OR due_at IS NOT NULL) THEN 'reopened' ELSE settled_stage END) VIRTUAL, birth_date DATE, sex TEXT DEFAULT '' NOT NULL, source_uid TEXT, alert TEXT, is_prior BOOLEAN DEFAULT 0 NOT NULL, indication TEXT DEFAULT '' NOT NULL, referrer TEXT DEFAULT '' NOT NULL, former_identities JSON, 
	CONSTRAINT studies_pkey PRIMARY KEY (id), 
	CONSTRAINT studies_study_uid_key UNIQUE (study_uid), 
	CONSTRAINT studies_bundle_id_fkey FOREIGN KEY(bundle_id) REFERENCES bundles (id)
);
INSERT INTO "studies" VALUES(1,'1.2.826.0.1.3680043.8.498.10367961598649870401668258712443423597','PHANTOM-merged','THYRAD','SYNTHETIC^DELIVERED',50,'delivered','2026-01-15','US THYROID',1,50,1,NULL,'tiny-62b0da36dbf9',0,0,NULL,1,'2027-01-04 21:35:49.916000','thyrad phantom','no_nodule','signed',0,0,NULL,'',NULL,NULL,0,'','','[{"patient_id":"PHANTOM-delivered","patient_issuer":"THYRAD","patient_name":"SYNTHETIC^DELIVERED","birth_date":null,"sex":"","age_years":50}]');
INSERT INTO "studies" VALUES(2,'1.2.826.0.1.3680043.8.498.12929582937390698119638095397141063929','PHANTOM-held','THYRAD','SYNTHETIC^HELD',50,'held','2026-01-15','US THYROID',1,50,1,NULL,'tiny-62b0da36dbf9',1,0,NULL,1,'2027-01-04 21:35:49.916000','thyrad phantom','no_nodule','unread',0,0,NULL,'',NULL,NULL,0,'','',NULL);
INSERT INTO "studies" VALUES(3,'1.2.826.0.1.3680043.8.498.73825143047607263387709138059461732046','PHANTOM-signed','THYRAD','SYNTHETIC^SIGNED',50,'signed','2026-01-15','US THYROID',1,50,1,NULL,'tiny-62b0da36dbf9',0,0,NULL,2,'2027-01-04 21:35:49.916000','thyrad phantom','graded','signed',250072009,5541827656,NULL,'',NULL,NULL,0,'','',NULL);
INSERT INTO "studies" VALUES(4,'1.2.826.0.1.3680043.8.498.12592996712333606400133290820804764234','PHANTOM-queued','THYRAD','SYNTHETIC^QUEUED',50,'queued','2026-01-15','US THYROID',1,50,1,NULL,NULL,0,1,'2027-01-04 21:35:53.139000',0,'2027-01-04 21:35:53.136000','thyrad phantom',NULL,'unread',1,0,NULL,'',NULL,NULL,0,'','',NULL);
CREATE TABLE thinnings (
	study_id INTEGER NOT NULL, 
	revision INTEGER, 
	changed_at DATETIME NOT NULL, 
	CONSTRAINT thinnings_pkey PRIMARY KEY (study_id), 
	CONSTRAINT thinnings_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE transfers (
	study_uid TEXT NOT NULL, 
	token TEXT NOT NULL, 
	receiving BOOLEAN NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT transfers_pkey PRIMARY KEY (study_uid, token)
);
CREATE TABLE undo_steps (
	review_id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	stage TEXT NOT NULL, 
	undone BOOLEAN NOT NULL, 
	touched JSON NOT NULL, 
	"before" JSON NOT NULL, 
	"after" JSON NOT NULL, 
	CONSTRAINT undo_steps_pkey PRIMARY KEY (review_id), 
	CONSTRAINT undo_steps_review_id_fkey FOREIGN KEY(review_id) REFERENCES reviews (id) ON DELETE CASCADE, 
	CONSTRAINT undo_steps_study_id_fkey FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE workers (
	id TEXT NOT NULL, 
	bundle_id TEXT NOT NULL, 
	backend TEXT NOT NULL, 
	processes INTEGER NOT NULL, 
	started_at DATETIME NOT NULL, 
	seen_at DATETIME NOT NULL, 
	CONSTRAINT workers_pkey PRIMARY KEY (id), 
	CONSTRAINT workers_bundle_id_fkey FOREIGN KEY(bundle_id) REFERENCES bundles (id)
);
INSERT INTO "workers" VALUES('fixture','tiny-62b0da36dbf9','cpu',1,'2027-01-04 21:35:49.895000','2027-01-04 21:35:49.895000');
CREATE INDEX removals_pending ON removals (ordered_at) WHERE NOT done;
CREATE INDEX studies_study_date_index ON studies (study_date);
CREATE INDEX studies_by_suspicion ON studies (suspicion, id, grade_bits, study_date, status, review_stage);
CREATE INDEX studies_due ON studies (priority, due_at) WHERE due_at IS NOT NULL AND NOT analysing;
CREATE INDEX studies_by_stage ON studies (review_stage) WHERE review_stage <> 'signed';
CREATE INDEX studies_accession_index ON studies (accession);
CREATE INDEX studies_patient_id_index ON studies (patient_id);
CREATE INDEX studies_by_arrival ON studies (id, grade_bits, study_date, status, review_stage);
CREATE INDEX studies_unfinished ON studies (bundle_id) WHERE due_at IS NOT NULL AND bundle_id IS NOT NULL;
CREATE INDEX studies_preliminary ON studies (study_date) WHERE review = 'preliminary';
CREATE INDEX studies_by_status ON studies (status) WHERE status <> 'graded';
CREATE INDEX images_digest_index ON images (digest);
CREATE UNIQUE INDEX images_accepted_once ON images (study_id, sop_uid) WHERE state = 'accepted';
CREATE INDEX images_sop_uid_index ON images (sop_uid);
CREATE INDEX search_terms_term_study_id_index ON search_terms (term, study_id);
CREATE INDEX revisions_shown ON revisions (study_id, number, id, bundle_id);
CREATE INDEX audit_events_actor_id_index ON audit_events (actor, id);
CREATE INDEX audit_events_study_id_index ON audit_events (study_id);
CREATE INDEX jobs_leased ON jobs (lease_token) WHERE lease_token IS NOT NULL;
CREATE INDEX jobs_waiting ON jobs (priority, image_id) WHERE lease_token IS NULL;
CREATE INDEX jobs_study_id_index ON jobs (study_id);
CREATE INDEX findings_failed ON findings (reason) WHERE outcome = 'failed';
CREATE INDEX revision_images_image_id_index ON revision_images (image_id);
CREATE INDEX reviews_revision_id_action_index ON reviews (revision_id, action);
CREATE INDEX reviewed_revisions_last_signature_id_index ON reviewed_revisions (last_signature_id);
CREATE INDEX reviewed_revisions_signature_id_index ON reviewed_revisions (signature_id);
CREATE INDEX pathology_review_id_index ON pathology (review_id);
CREATE INDEX blinded_reads_revision_id_index ON blinded_reads (revision_id);
CREATE INDEX deliveries_review_id_index ON deliveries (review_id);
CREATE INDEX deliveries_failed ON deliveries (id) WHERE state = 'failed';
CREATE INDEX deliveries_study_id_index ON deliveries (study_id);
CREATE INDEX deliveries_revision_id_index ON deliveries (revision_id);
CREATE INDEX delivery_objects_digest_index ON delivery_objects (digest);
CREATE TRIGGER reviews_no_update BEFORE UPDATE ON reviews BEGIN SELECT RAISE(ABORT, 'reviews is append-only: its rows go only with their study'); END;
CREATE TRIGGER reviews_no_delete BEFORE DELETE ON reviews WHEN EXISTS (SELECT 1 FROM revisions WHERE id = OLD.revision_id) BEGIN SELECT RAISE(ABORT, 'reviews is append-only: its rows go only with their study'); END;
CREATE TRIGGER showings_no_update BEFORE UPDATE ON showings BEGIN SELECT RAISE(ABORT, 'showings is append-only: its rows go only with their study'); END;
CREATE TRIGGER showings_no_delete BEFORE DELETE ON showings WHEN EXISTS (SELECT 1 FROM studies WHERE id = OLD.study_id) BEGIN SELECT RAISE(ABORT, 'showings is append-only: its rows go only with their study'); END;
CREATE TRIGGER blinded_reads_no_update BEFORE UPDATE ON blinded_reads BEGIN SELECT RAISE(ABORT, 'blinded_reads is append-only: its rows go only with their study'); END;
CREATE TRIGGER blinded_reads_no_delete BEFORE DELETE ON blinded_reads WHEN EXISTS (SELECT 1 FROM revisions r JOIN studies s ON s.id = r.study_id WHERE r.id = OLD.revision_id) BEGIN SELECT RAISE(ABORT, 'blinded_reads is append-only: its rows go only with their study'); END;
CREATE INDEX grades_nodule_id_index ON grades (nodule_id);
CREATE INDEX studies_split ON studies (source_uid) WHERE source_uid IS NOT NULL;
CREATE INDEX studies_alerted ON studies (alert) WHERE alert IS NOT NULL;
CREATE INDEX rejections_study_id_index ON rejections (study_id);
CREATE INDEX studies_to_sign ON studies (suspicion, id) WHERE review_stage <> 'signed' AND NOT is_prior;
CREATE INDEX prior_requests_prior_uid_index ON prior_requests (prior_uid);
CREATE INDEX prior_requests_open ON prior_requests (id) WHERE state <> 'done';
CREATE INDEX deliveries_resumable ON deliveries (id) WHERE resumable;
CREATE INDEX audit_events_patient_id_index ON audit_events (patient_id);
CREATE INDEX audit_events_accession_index ON audit_events (accession);
CREATE INDEX undo_steps_study_id_index ON undo_steps (study_id);
CREATE INDEX follow_up_entries_signature_id_index ON follow_up_entries (signature_id);
CREATE INDEX follow_up_entries_patient_key_index ON follow_up_entries (patient_key);
CREATE INDEX follow_up_entries_later_study_id_index ON follow_up_entries (later_study_id);
CREATE INDEX follow_ups_by_date ON follow_up_entries (due_on, study_id, nodule);
CREATE INDEX follow_ups_open ON follow_up_entries (due_on, study_id, nodule) WHERE closed_by IS NULL;
CREATE INDEX follow_ups_open_by_kind ON follow_up_entries (kind, due_on, study_id, nodule) WHERE closed_by IS NULL;
CREATE INDEX follow_ups_scanned ON follow_up_entries (due_on, study_id, nodule) WHERE closed_by IS NULL AND later_study_id IS NOT NULL;
CREATE INDEX follow_ups_closed_by_reader ON follow_up_entries (due_on, study_id, nodule) WHERE closed_by = 'reader';
CREATE UNIQUE INDEX deliveries_preliminary_once ON deliveries (revision_id, channel) WHERE review_id IS NULL AND rejection IS NULL;
CREATE UNIQUE INDEX deliveries_signed_once ON deliveries (review_id, channel) WHERE review_id IS NOT NULL;
CREATE INDEX deliveries_waiting ON deliveries (channel, priority, id) WHERE state = 'waiting';
CREATE INDEX patient_merges_patient_id_index ON patient_merges (patient_id);
CREATE INDEX patient_merges_operation_index ON patient_merges (operation);
CREATE INDEX adt_messages_received_at_index ON adt_messages (received_at);
CREATE VIEW study_results AS
-- One row for each study: its newest revision, as readers have left it.
-- Subqueries stand in for joins, since PostgreSQL orders at most eight tables of a query at a time.
SELECT
    s.study_uid, -- The Study Instance UID.
    s.patient_id, -- A patient is an issuer and an id. Empty if the images had none.
    s.patient_issuer, -- Who issued the id. Empty if the images did not say.
    s.patient_name, -- As DICOM writes it: Family^Given.
    s.accession, -- The accession number.
    s.study_date, -- The day of the scan. Null if the images did not say.
    s.status, -- pending, held, graded, no_nodule, not_gradable or failed.
    (NOT s.held AND s.due_at IS NULL AND r.complete) AS complete,
        -- False if an image failed, is held or waits.
    CASE
        WHEN s.held THEN 'Held: images conflict, and an operator must resolve the study.'
        WHEN s.due_at IS NOT NULL THEN 'Pending: images are still arriving or being analysed.'
        ELSE COALESCE((SELECT v.summary FROM reviewed_revisions v WHERE v.revision_id = r.id), r.summary)
    END AS summary, -- The result in a sentence.
    COALESCE(
        (SELECT v.notes FROM reviewed_revisions v WHERE v.revision_id = r.id), r.notes, 'Lymph nodes were not assessed.'
    ) AS notes, -- Its caveats, one a line.
    s.review, -- preliminary until a clinician has signed the result as it stands, then signed.
    COALESCE(r.bundle_id, s.bundle_id) AS bundle_id, -- The model that gave the result.
    (
        SELECT b.status FROM bundles b WHERE b.id = COALESCE(r.bundle_id, s.bundle_id)
    ) AS bundle_status, -- How far that model has been validated, such as research.
    s.synthetic, -- True for phantoms, which show no patient.
    s.revision, -- From 1, and 0 before the first result. A late image makes a new one.
    r.images, -- How many images the revision rests on.
    r.images_analysed, -- How many of them were analysed.
    COALESCE(
        (SELECT v.nodules FROM reviewed_revisions v WHERE v.revision_id = r.id), r.nodules
    ) AS nodules, -- How many nodules stand after review.
    s.received_at, -- When the first image arrived.
    r.created_at AS revised_at, -- When the revision was made.
    s.id AS study_id, -- Joins the views to each other. Logs name a study by it.
    r.id AS revision_id, -- The key of the revision.
    s.review_stage, -- unread, started, signed, reopened (by new images) or amending (by a reader).
    (
        SELECT w.reviewer FROM reviewed_revisions v JOIN reviews w ON w.id = v.signature_id
        WHERE v.revision_id = r.id AND s.review = 'signed'
    ) AS signed_by, -- Who signed it. Null while it is preliminary.
    (
        SELECT w.created_at FROM reviewed_revisions v JOIN reviews w ON w.id = v.signature_id
        WHERE v.revision_id = r.id AND s.review = 'signed'
    ) AS signed_at, -- When it was signed. Null while it is preliminary.
    r.status AS model_status, -- The status before any review.
    r.nodules AS model_nodules, -- How many nodules the model found.
    s.age_years, -- The age of the patient at the scan.
    s.description, -- The Study Description.
    s.scanner, -- Manufacturer and model.
    (s.priority <= 10 AND s.deliverable) AS urgent, -- True if it was sent as urgent.
    s.alert, -- A doubt about whose study it is, such as accession_conflict. Null once it has been checked.
    COALESCE(s.source_uid, s.study_uid) AS dicom_study_uid,
        -- The Study Instance UID in the PACS. Differs from study_uid where two people came under one UID.
    s.is_prior, -- True if it was fetched from the PACS only for comparison. Nobody signs it.
    s.sex, -- M or F. Empty if the images did not say.
    COALESCE(
        (SELECT json_extract(v.report_entries, '$.referrer') FROM reviewed_revisions v WHERE v.revision_id = r.id), s.referrer
    ) AS referrer -- The referring physician, from the header or a reader.
FROM studies s
LEFT JOIN revisions r ON r.study_id = s.id AND r.number = s.revision;
CREATE VIEW nodule_results AS
-- One row for each nodule that is not rejected or merged: as a reader left it, or else as the model saw it.
-- A revision has a reading (d, graded in g) for all its nodules (n, graded in m) or for none.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    COALESCE(d.number, n.number) AS nodule,
        -- The id of the nodule within its study, the same in every revision.
    CASE WHEN d.id IS NULL THEN n.rank ELSE d.rank END AS rank, -- From 1, most suspicious first.
    COALESCE(g.system, m.system) AS system, -- acr, ctirads, eu, kwak or ktirads.
    COALESCE(g.source, m.source) AS source,
        -- model (learned), rules (from the descriptors that the model saw) or reader.
    COALESCE(g.category, m.category) AS category,
        -- Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.
    COALESCE(g.range_low, m.range_low) AS range_low, -- The least suspicious category that it may well be.
    COALESCE(g.range_high, m.range_high) AS range_high, -- The most suspicious category that it may well be.
    COALESCE(g.probabilities, m.probabilities) AS probabilities, -- The probability of each category, as JSON.
    CASE WHEN d.id IS NULL THEN m.advice ELSE g.advice END AS advice,
        -- fna, follow_up, none or undetermined. Null for a patient under 18, or without a category.
    COALESCE(g.advice_reason, m.advice_reason) AS advice_reason,
        -- The thresholds that decided the advice, or what leaves it open.
    CASE WHEN d.id IS NULL THEN n.disagreement ELSE d.disagreement END AS disagreement,
        -- True if the learned grade and the rule grade are far apart.
    CASE WHEN d.id IS NULL THEN n.size_mm ELSE d.size_mm END AS size_mm,
        -- The largest diameter. Null without a trustworthy scale.
    CASE WHEN d.id IS NULL THEN n.size_is_lower_bound ELSE d.size_is_lower_bound END AS size_is_lower_bound,
        -- True if the nodule is clipped or was seen in one view.
    CASE WHEN d.id IS NULL THEN n.composition ELSE d.composition END AS composition,
        -- cystic, spongiform, mixed or solid. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.echogenicity ELSE d.echogenicity END AS echogenicity,
        -- anechoic, hyperechoic, isoechoic, hypoechoic or very_hypoechoic. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.shape ELSE d.shape END AS shape, -- wider or taller. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.margin ELSE d.margin END AS margin,
        -- smooth, ill_defined, lobulated, irregular or extrathyroidal. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.foci ELSE d.foci END AS foci,
        -- Any of comet_tail, macro, rim and punctate, or none_seen among those assessed.
    CASE WHEN d.id IS NULL THEN n.not_assessed ELSE d.not_assessed END AS not_assessed,
        -- What nobody has judged yet, such as: shape, foci.rim.
    NULLIF(COALESCE(d.key_sop_uid, n.key_sop_uid), '') AS key_sop_uid,
        -- The image that shows it best. Null if it was measured, and no image shows it.
    NULLIF(COALESCE(d.key_frame, n.key_frame), 0) AS key_frame,
        -- The frame of that image, from 1.
    s.study_id,
    n.id AS nodule_id, -- The key of the nodule as the model saw it. Null if a reader added it or it was only possible.
    s.review_stage,
    s.age_years,
    COALESCE(d.decision, 'undecided') AS decision,
        -- undecided, accepted, corrected or added; in nodule_reviews also rejected or merged.
    CASE WHEN d.id IS NULL THEN n.side ELSE d.side END AS side, -- right, left or isthmus. Null if not stated.
    m.category AS model_category, -- The category before any review. Null if a reader added the nodule.
    m.advice AS model_advice, -- The advice before any review.
    n.size_mm AS model_size_mm, -- The size before any review.
    CASE WHEN d.id IS NULL THEN n.risk ELSE d.risk END AS risk,
        -- The learned probability, from 0 to 1. Null if the bundle gives none or a reader added the nodule.
    CASE WHEN d.id IS NULL THEN n.risk_meaning ELSE d.risk_meaning END AS risk_meaning,
        -- malignancy if it was learned from pathology at a known prevalence, and otherwise suspicion.
    CASE WHEN d.id IS NULL THEN n.risk_prevalence ELSE d.risk_prevalence END AS risk_prevalence,
        -- The share of cancers among nodules that a risk of malignancy assumes.
    CASE WHEN d.id IS NULL THEN m.biopsy_probability ELSE g.biopsy_probability END AS biopsy_probability,
        -- The probability of the categories that call for a biopsy at this size. Null without a size.
    CASE WHEN d.id IS NULL THEN m.advice_turns_on ELSE g.advice_turns_on END AS advice_turns_on,
        -- The descriptors in doubt that would change the advice, likeliest first, such as: foci.punctate.
    s.alert,
    s.is_prior,
    COALESCE(d.name, CAST(d.number AS text), n.name, CAST(n.number AS text)) AS nodule_name,
        -- What the page and the report call it, such as 2 or R1.
    CASE WHEN d.id IS NULL THEN n.level ELSE d.level END AS level,
        -- upper, mid or lower. Null if not stated.
    CASE WHEN d.id IS NULL THEN n.sonographer_number ELSE d.sonographer_number END AS sonographer_number,
        -- The sonographer's own number. Each side may count from 1.
    CASE WHEN d.id IS NULL THEN n.length_mm ELSE d.length_mm END AS length_mm,
        -- Craniocaudal. Null if no dimension is known to be this one.
    CASE WHEN d.id IS NULL THEN n.width_mm ELSE d.width_mm END AS width_mm,
        -- Transverse, likewise.
    CASE WHEN d.id IS NULL THEN n.depth_mm ELSE d.depth_mm END AS depth_mm,
        -- Anteroposterior, likewise.
    CASE WHEN d.id IS NULL THEN n.dimensions ELSE d.dimensions END AS dimensions,
        -- All that are known, in mm, with or without an axis, such as: 14 x 9.5 x 8.
    CASE WHEN d.id IS NULL THEN n.volume_ml ELSE d.volume_ml END AS volume_ml,
        -- The product of three dimensions and 0.524.
    CASE WHEN d.id IS NULL THEN n.origins ELSE d.origins END AS origins,
        -- Where each value came from, as JSON: reader, sr, screen, calipers or outline.
    CASE WHEN d.id IS NULL THEN n.measurement_doubts ELSE d.measurement_doubts END AS measurement_doubts,
        -- Records that disagree, and values that nothing confirms. Null if there are none.
    s.sex, s.referrer,
    CASE WHEN d.id IS NULL THEN n.acr_points ELSE d.acr_points END AS acr_points,
        -- ACR's points for the descriptors shown.
    d.prior_study_uid, -- The earlier study that a reader linked it to.
    d.prior_nodule, -- Its id there.
    d.growth, -- Since the prior, by ACR's rule: significant, not_significant or unknown.
    d.volume_change -- Since the prior: 1 means that it has doubled.
FROM study_results s
LEFT JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND (d.id IS NULL OR n.number = d.number)
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary
WHERE d.rank IS NOT NULL OR (d.id IS NULL AND n.id IS NOT NULL);
CREATE VIEW grade_results AS
-- One row for each nodule that is not rejected or merged, in each of the five systems.
-- The grade of the reading (g) stands before the learned one (m), and that before the one by rules (u).
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage,
    COALESCE(d.number, n.number) AS nodule,
    CASE WHEN d.id IS NULL THEN n.rank ELSE d.rank END AS rank,
    COALESCE(d.decision, 'undecided') AS decision,
    CASE WHEN d.id IS NULL THEN n.side ELSE d.side END AS side,
    systems.column1 AS system,
    COALESCE(g.edition, m.edition, u.edition) AS edition, -- The edition of the system, such as 2017.
    COALESCE(g.is_primary, m.is_primary, u.is_primary) AS is_primary, -- True for the grade in nodule_results.
    COALESCE(g.source, m.source, u.source) AS source,
    COALESCE(g.category, m.category, u.category) AS category,
    COALESCE(g.range_low, m.range_low, u.range_low) AS range_low,
    COALESCE(g.range_high, m.range_high, u.range_high) AS range_high,
    COALESCE(g.probabilities, m.probabilities, u.probabilities) AS probabilities,
    CASE WHEN d.id IS NULL THEN COALESCE(m.advice, u.advice) ELSE g.advice END AS advice,
    COALESCE(g.advice_reason, m.advice_reason, u.advice_reason) AS advice_reason,
    CASE WHEN d.id IS NULL THEN n.size_mm ELSE d.size_mm END AS size_mm,
    CASE WHEN d.id IS NULL THEN n.size_is_lower_bound ELSE d.size_is_lower_bound END AS size_is_lower_bound,
    CASE WHEN d.id IS NULL THEN n.not_assessed ELSE d.not_assessed END AS not_assessed,
    COALESCE(m.category, u.category) AS model_category,
    COALESCE(m.advice, u.advice) AS model_advice,
    u.category AS rules_category, -- What the rules make of the descriptors that the model saw.
    s.is_prior
FROM study_results s
LEFT JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND (d.id IS NULL OR n.number = d.number)
CROSS JOIN (VALUES ('acr'), ('ctirads'), ('eu'), ('kwak'), ('ktirads')) AS systems
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.system = systems.column1
LEFT JOIN grades m ON m.nodule_id = n.id AND m.system = systems.column1 AND m.source = 'model'
LEFT JOIN grades u ON u.nodule_id = n.id AND u.system = systems.column1 AND u.source = 'rules'
WHERE d.rank IS NOT NULL OR (d.id IS NULL AND n.id IS NOT NULL);
CREATE VIEW skipped_images AS
-- One row for each image of a study that was skipped, has failed or is held, with the reason.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, s.scanner,
    i.sop_uid, -- The SOP Instance UID.
    i.series_uid, -- The Series Instance UID.
    f.outcome, -- skipped, failed or held.
    f.reason, -- Why, in a word that does not change, such as truncated.
    f.detail -- Why, in full. Null for a held or a rejected image.
FROM study_results s
JOIN images i ON i.study_id = s.study_id AND i.state = 'accepted'
JOIN findings f ON f.image_id = i.id AND f.bundle_id = s.bundle_id AND f.outcome <> 'analysed'
UNION ALL
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, s.scanner, i.sop_uid, i.series_uid, 'held', i.objection, NULL
FROM study_results s
JOIN images i ON i.study_id = s.study_id AND i.state = 'held'
WHERE s.status = 'held'
UNION ALL
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, s.scanner, i.sop_uid, i.series_uid, 'skipped', i.objection, NULL
FROM study_results s
JOIN images i ON i.study_id = s.study_id AND i.objection = 'rejected';
CREATE VIEW nodule_reviews AS
-- One row for each nodule that a reader has decided on, rejected ones too, with the model beside the reader.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, s.scanner, d.number AS nodule, d.decision,
    d.merged_into, -- The nodule that a merged one is now part of.
    d.reviewer, -- Who last changed or accepted it.
    d.reviewed_at, -- When.
    d.side, COALESCE(g.system, m.system) AS system, m.category AS model_category,
    g.category AS reader_category, -- The category as the reader left it. Null if rejected or merged.
    m.advice AS model_advice,
    g.advice AS reader_advice, -- The advice as the reader left it.
    n.size_mm AS model_size_mm,
    CASE WHEN d.rank IS NOT NULL THEN d.size_mm END AS reader_size_mm, -- The size as the reader left it.
    n.composition AS model_composition, -- The composition as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.composition END AS reader_composition, -- As the reader left it.
    n.echogenicity AS model_echogenicity, -- The echogenicity as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.echogenicity END AS reader_echogenicity, -- As the reader left it.
    n.shape AS model_shape, -- The shape as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.shape END AS reader_shape, -- As the reader left it.
    n.margin AS model_margin, -- The margin as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.margin END AS reader_margin, -- As the reader left it.
    n.foci AS model_foci, -- The foci as the model saw them.
    CASE WHEN d.rank IS NOT NULL THEN d.foci END AS reader_foci -- As the reader left it.
FROM study_results s
JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN nodules n ON n.revision_id = d.revision_id AND n.number = d.number
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary
WHERE d.decision NOT IN ('undecided', 'possible');
CREATE VIEW pathology_results AS
-- One row for each cytology or histology result of a nodule, beside the grade of that nodule.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, CASE WHEN p.nodule_number > 0 THEN p.nodule_number END AS nodule,
    p.kind, -- cytology or histology.
    p.result, -- benign, malignant, indeterminate or nondiagnostic.
    p.bethesda, -- The Bethesda category of a cytology result.
    p.diagnosis, -- In the words of the report.
    p.sampled_on, -- The day of the biopsy or operation.
    CASE WHEN d.id IS NULL THEN n.side ELSE d.side END AS side,
    COALESCE(g.system, m.system) AS system,
    CASE WHEN d.id IS NULL THEN m.category ELSE g.category END AS category,
    CASE WHEN d.id IS NULL THEN m.source ELSE g.source END AS source,
    m.category AS model_category,
    CASE WHEN d.id IS NULL THEN n.risk ELSE d.risk END AS risk,
    CASE WHEN d.id IS NULL THEN n.risk_meaning ELSE d.risk_meaning END AS risk_meaning,
    CASE WHEN d.id IS NULL THEN n.risk_prevalence ELSE d.risk_prevalence END AS risk_prevalence
FROM study_results s
JOIN pathology p ON p.study_id = s.study_id
LEFT JOIN readings d ON d.revision_id = s.revision_id AND d.number = p.nodule_number
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND n.number = p.nodule_number
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary;
CREATE VIEW structure_results AS
-- One row for each lobe, isthmus, lymph node or thyroid bed recorded, after any review. None has a grade.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage,
    t.structure, -- lobe, isthmus, lymph_node, thyroid_bed or other.
    t.side, t.level,
    t.neck_level, -- The level of the neck, such as 3 or 2A.
    t.sonographer_number, t.length_mm, t.width_mm, t.depth_mm, t.dimensions, t.volume_ml, t.origins,
    t.measurement_doubts,
    t.assessment -- A reader's: benign, indeterminate or suspicious.
FROM study_results s
JOIN structures t ON t.revision_id = s.revision_id AND (t.review_state IS NULL OR t.review_state = 'reviewed');
CREATE VIEW signed_reports AS
-- One row for each signature, with the report exactly as it was signed. An amendment is a further row.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.notes, s.review, r.bundle_id, b.status AS bundle_status, s.synthetic, s.study_id,
    r.number AS signed_revision, -- The revision that was signed.
    w.reviewer AS signer, -- Who signed this report.
    w.created_at AS report_signed_at, -- When it was signed.
    EXISTS (
        SELECT 1 FROM revisions o JOIN reviews e ON e.revision_id = o.id
        WHERE o.study_id = s.study_id AND e.action = 'sign' AND e.id < w.id
    ) AS is_amendment, -- True if it replaces an earlier signed report.
    NOT EXISTS (
        SELECT 1 FROM revisions o JOIN reviews e ON e.revision_id = o.id
        WHERE o.study_id = s.study_id AND e.action = 'sign' AND e.id > w.id
    ) AS is_latest, -- True for the last report that was signed, even if the study has changed since.
    json_extract(w.content, '$.impression') AS impression, -- Null for a report of release 0.1.0.
    json_extract(w.content, '$.text') AS report_text -- The whole report. Release 0.1.0 kept only its findings.
FROM study_results s
JOIN revisions r ON r.study_id = s.study_id
JOIN reviews w ON w.revision_id = r.id AND w.action = 'sign'
JOIN bundles b ON b.id = r.bundle_id;
CREATE VIEW nodule_history AS
-- One row for each nodule in each study. The scans of one nodule share first_study_uid and first_nodule.
-- The subquery follows the links back, through merges, to the reading (f) whose prior is the first scan.
SELECT
    n.study_uid, n.patient_id, n.patient_issuer, n.patient_name, n.accession, n.study_date,
    n.status, n.complete, n.notes, n.review, n.bundle_id, n.bundle_status, n.synthetic, n.revision,
    n.study_id, n.nodule, n.nodule_name, n.side, n.level, n.size_mm, n.size_is_lower_bound, n.dimensions,
    n.volume_ml, n.system, n.category, n.acr_points, n.advice,
    n.prior_study_uid, n.prior_nodule, n.growth, n.volume_change,
    COALESCE(f.prior_study_uid, n.study_uid) AS first_study_uid, -- The study that first showed it.
    COALESCE((
        SELECT m.merged_into FROM studies s
        JOIN revisions r ON r.study_id = s.id AND r.number = s.revision
        JOIN readings m ON m.revision_id = r.id AND m.number = f.prior_nodule
        WHERE s.study_uid = f.prior_study_uid
    ), f.prior_nodule, n.nodule) AS first_nodule, -- Its id there.
    COALESCE(f.prior_study_date, n.study_date) AS first_study_date, -- The date of that study.
    CASE WHEN NOT n.size_is_lower_bound THEN n.volume_ml / NULLIF(f.prior_volume_ml, 0) - 1 END
        AS volume_change_since_first, -- As volume_change, since the first scan.
    c.result AS cytology, -- The result of the cytology recorded on this study.
    c.bethesda,
    h.result AS histology -- The same for histology.
FROM nodule_results n
LEFT JOIN readings f ON f.id = (
    WITH RECURSIVE links AS (
        SELECT 0 AS step, CAST(NULL AS bigint) AS id, n.study_uid AS uid, n.nodule AS number, n.study_date AS scanned
        UNION ALL
        SELECT l.step + 1, d.id, d.prior_study_uid, d.prior_nodule, s.study_date
        FROM links l
        JOIN studies s ON s.study_uid = l.uid AND (l.step = 0 OR s.study_date < l.scanned)
        JOIN revisions r ON r.study_id = s.id AND r.number = s.revision
        JOIN readings m ON m.revision_id = r.id AND m.number = l.number
        JOIN readings d ON d.revision_id = r.id AND d.number = COALESCE(m.merged_into, m.number)
        WHERE d.prior_study_uid IS NOT NULL AND d.rank IS NOT NULL
            AND s.patient_id = n.patient_id AND s.patient_issuer = n.patient_issuer
    )
    SELECT id FROM links ORDER BY step DESC LIMIT 1
)
LEFT JOIN pathology c ON c.study_id = n.study_id AND c.nodule_number = n.nodule AND c.kind = 'cytology'
LEFT JOIN pathology h ON h.study_id = n.study_id AND h.nodule_number = n.nodule AND h.kind = 'histology';
CREATE VIEW follow_ups AS
-- One row for each nodule for which its study's last signed report recommends something. A lymph node or bed has a negative `nodule`.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    f.study_id, s.alert, s.sex, f.referrer, f.nodule, f.name AS nodule_name, f.side, f.size_mm, f.system, f.category,
    f.kind AS recommendation, -- rescan, biopsy, referral or undetermined.
    f.reason AS recommended_for, -- What decided it, such as table or growth.
    f.due_on, -- The date of the rescan, or of the scan that first called for the rest.
    CASE
        WHEN f.closed_by IS NOT NULL THEN 'closed'
        WHEN f.kind = 'biopsy' THEN 'awaiting_biopsy'
        WHEN f.kind = 'referral' THEN 'awaiting_referral'
        WHEN f.later_study_id IS NOT NULL THEN 'awaiting_report'
        WHEN f.kind = 'undetermined' THEN 'undetermined'
        WHEN f.due_on < CURRENT_DATE THEN 'overdue'
        WHEN f.book_from <= CURRENT_DATE THEN 'due'
        ELSE 'scheduled'
    END AS state,
        -- scheduled, due, overdue, awaiting_report, awaiting_biopsy, awaiting_referral, undetermined or closed.
    f.nondiagnostic, -- True if its biopsy was nondiagnostic.
    f.later_study_id, -- The later thyroid study that closed it, or else the newest.
    (SELECT l.study_date FROM studies l WHERE l.id = f.later_study_id) AS later_study_date, -- Its date.
    f.closed_by, -- later_study, carried_forward, pathology or reader. Null while it is open.
    f.closed_reason, -- The reason that a reader gave.
    f.closed_reviewer, -- That reader.
    f.closed_at -- When.
FROM follow_up_entries f
JOIN study_results s ON s.study_id = f.study_id
WHERE f.kind NOT IN ('none', 'not_given');
COMMIT;
