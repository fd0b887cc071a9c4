BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'tvp-mcp activity','m001_jobs_calls_and_pins','2027-01-02 11:15:00.426330+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'tvp-mcp activity','m002_surveys','2027-01-02 19:47:26.934597+00:00');
CREATE TABLE calls (
            id TEXT PRIMARY KEY,
            job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
            step TEXT NOT NULL,
            role TEXT NOT NULL,
            model TEXT NOT NULL,
            prompt TEXT NOT NULL,
            reply_schema TEXT NOT NULL,
            reply_context TEXT NOT NULL,
            reply TEXT,
            input_tokens INTEGER,
            cached_tokens INTEGER,
            output_tokens INTEGER,
            created REAL NOT NULL,
            answered REAL,
            UNIQUE (job_id, step)
        );
INSERT INTO "calls" VALUES('r7ca0734177','ja168873079','write','writer','relay','You answer a question about a photo by marking the objects in it and writing a small program that measures them. The program is then run, and the result comes back for review.

Reply with one JSON object and nothing else:
{"answer_type": "number" | "count" | "yes_no" | "choice" | "text",
 "unit": the unit asked for, else that of a length in the question, else "m"; null for a ratio or a non-number,
 "options": for a choice, the allowed answers in the question''s words,
 "estimate": your own answer by eye, a bare value in that unit,
 "reason": optionally, one sentence for the person on how you read the question,
 "objects": {name: an object, a point, or a list of them},
 "programs": [Python source, ...]}
If the photo cannot answer it (the thing is not there, or it is not about what is visible), reply {"unanswerable": "the reason, in one sentence"}. A partly hidden object is no such case.

An object is {"label": plain noun phrase, "bbox": [left, top, right, bottom] tight round its visible part} with any of these hints. Leave out a hint that you are unsure of.
- "expected_m": {"width", "height", "depth"}: your own estimate of its whole real size. Give it for every object that you measure: it fills in what the photo hides.
- "support": "floor", "wall", "ceiling", "surface" (any raised top), or the label of another of your objects that it stands on.
- "facing": "camera", "away", "left" or "right": the nearest to where its front looks. Width runs across the front, depth from front to back.
- "floor_contacts": [[x, y], ...]: visible points where its outer bottom corners or feet touch what it stands on.
- "top_corners": [[x, y], ...]: visible corners at its very top.
- "shape": "box", "cylinder", "disc" (upright, as a round mirror), "seat", "car", "round" or "soft", if the label misleads. "aspect_ratio": width over height, if exact.
- "known_m": like expected_m, only for a real size that the person states as fact. It sets the scale of the whole photo.
A point is {"pixel": [x, y], "on": "surface" or "floor"}.

Programs are plain Python (math and statistics, no numpy). Each gets `image` and `objects` and assigns `final_result`. Tools give dicts, with lengths in metres. Pass an entry of `objects` wherever a tool takes an object or a point: measure(image, objects["sofa"])["height_m"].

- loc(image, object_prompt): Find objects. Gives one [left, top, right, bottom] box for each, best first, and none if it is absent.
- depth(image, bbox): The rough depth in metres at the middle of a box. measure''s camera_distance_m is better.
- vqa(image, question, bbox=None): Ask the language model a short question about the photo, or about one box in it. Costs a model call.
- measure(image, object): Fit an upright 3D box round a whole object, hidden parts included. Gives height_m, width_m (across its own front), depth_m, length_m (longest horizontal side), volume_m3, center_m [x right, y up from the floor, z ahead], bottom_m, top_m, yaw_deg, camera_distance_m, intervals (90% ranges), unseen (sides not in view) and assumed (sizes that rest on what is typical). Label and bbox are usually enough.
- camera(image): The photo''s focal_px, up (x right, y down, z ahead), pitch_deg (down), height_m above the floor, and the sources of each.
- point_3d(image, point): A pixel as a 3D point. Gives point_m [x right, y up from the floor, z ahead], height_m and camera_distance_m.
- distance(image, a, b): How far apart two objects or points are. Gives distance_m (between centres), gap_m (the clear space between them), horizontal_gap_m and vertical_gap_m.
- relation(image, a, b, viewpoint=''camera''): Where a is, relative to b. Gives the booleans left, right, above, below, in_front, behind, on (a rests on b), over (their footprints overlap) and closer (to the camera), and the offsets right_m, up_m and front_m.
- will_fit(image, item, between=None, space=None, side=''width'', space_side=None): Whether one length fits into another. Gives verdict (''fits'', ''does not fit'' or ''too close to call''), margin_m, needed_m, available_m and check (the one length to measure with a tape).

How to write:
- Whatever is true only of this photo (which object, pixels, hints) goes in `objects`. A program holds no pixels and no guesses, so that it can be used again on other photos.
- final_result is in the unit asked for, and for a choice is one of the options.
- A supposed size ("if the table were 2 m long, how tall is the chair?") is arithmetic, not known_m: 2 * chair height / table length.
- "How many X would I stack to reach Y" is a number, the unrounded ratio, unless whole items are asked for.
- "Closer" and "how far" mean the straight line to an object''s centre, unless the question says otherwise.
- For "will it fit" about a real space, use will_fit(...)["verdict"], as a choice of "fits", "does not fit" and "too close to call". If only yes or no will do, compare the two lengths.
- You see better than `loc` and `vqa`. Where nothing needs measuring (a colour, a plain count), give no programs: your estimate is then the answer. To count things that meet a 3D condition, list them all under one name in `objects`.

The picture is 640 x 480 pixels, with ticks along its edges. Write one program, or up to 4 if the question can really be read or measured in different ways.

Question: "What is the ratio of the height of the cabinet to the height of the desk?"','Draft','{"size": [640, 480]}','{"answer_type": "number", "estimate": 1, "objects": {"a": {"label": "cabinet"}, "b": {"label": "desk"}}, "programs": ["final_result = measure(image, objects[\"a\"])[\"height_m\"] / measure(image, objects[\"b\"])[\"height_m\"]"]}',NULL,NULL,NULL,1.79888850061098408699e+09,1.79888850065098261825e+09);
INSERT INTO "calls" VALUES('rcf27262fc1','ja168873079','review','reviewer','relay','You have the last word on a question about a photo. Programs measured it, and the picture shows what they fitted. W is across the front (the thick edge), dashed edges are at the back, and ? marks a size that was assumed. Ranges in brackets are 90% intervals.

Check that each box is on the right object and wraps all of it, that width and depth are the way round that the question means, and that the program computes what was asked.

Then settle the answer. A well-fitted box and a careful eye are about equally good, and they err differently, so for a number their middle usually beats either. Lean to the measurement where the boxes fit well, for which of two things is nearer or bigger, and most of all where a real size sets the scale. Lean to the eye where a box is wrong, has `warnings`, or the size that matters is `assumed`.

Reply with one JSON object and nothing else:
{"ratings": [1 to 10 for each program, in order], "answer": a bare value, "rests_on": "measurement" | "eye" | "both", "reason": "one sentence for the person who asked"}
Rate 9 or 10 a program whose method is right and whose own result you would accept; it is then kept as an example. Rate 6 to 8 a right method with a doubtful result, and 5 or less a wrong or failed one.
If the photo cannot answer the question after all, reply {"unanswerable": "the reason"}.

Question: "What is the ratio of the height of the cabinet to the height of the desk?"
Answer type: number
objects, in pixels of 640 x 480 = {"a": {"label": "cabinet"}, "b": {"label": "desk"}}

Program 1:
```python
final_result = measure(image, objects["a"])["height_m"] / measure(image, objects["b"])["height_m"]
```
measure(''cabinet'') -> height_m 1.092 [0.8804, 1.333], width_m 0.8936, depth_m 0.4592, unseen [''back''], assumed [''depth_m'']
measure(''desk'') -> height_m 0.7483 [0.5882, 0.8954], width_m 1.299, depth_m 0.6525, unseen [''back'']
Result: 1.46 (90% range 1.11 to 1.86)

The estimate by eye, made before measuring (sizes given as expected_m pull the boxes towards it): 1.0

If a box or a program is plainly wrong, you may ask for one more run instead, by replying
{"objects": {the entries to replace, each one whole}, "program": "a corrected program, or null"}
An entry has a label and a bbox, and may have expected_m {width, height, depth}, support ("floor", "wall", "surface"), facing ("camera", "away", "left", "right"), floor_contacts and top_corners ([[x, y], ...]).','Review','{"size": [640, 480], "programs": 1, "expected": {"answer_type": "number", "unit": null, "options": null}, "may_correct": true}','{"ratings": [9], "answer": 1.0}',NULL,NULL,NULL,1.79888850224577975271e+09,1.79888850225459241867e+09);
INSERT INTO "calls" VALUES('rdb91e66111','j85cbc40794','write','writer','relay','You answer a question about a photo by marking the objects in it and writing a small program that measures them. The program is then run, and the result comes back for review.

Reply with one JSON object and nothing else:
{"answer_type": "number" | "count" | "yes_no" | "choice" | "text",
 "unit": the unit asked for, else that of a length in the question, else "m"; null for a ratio or a non-number,
 "options": for a choice, the allowed answers in the question''s words,
 "estimate": your own answer by eye, a bare value in that unit,
 "reason": optionally, one sentence for the person on how you read the question,
 "objects": {name: an object, a point, or a list of them},
 "programs": [Python source, ...]}
If the photo cannot answer it (the thing is not there, or it is not about what is visible), reply {"unanswerable": "the reason, in one sentence"}. A partly hidden object is no such case.

An object is {"label": plain noun phrase, "bbox": [left, top, right, bottom] tight round its visible part} with any of these hints. Leave out a hint that you are unsure of.
- "expected_m": {"width", "height", "depth"}: your own estimate of its whole real size. Give it for every object that you measure: it fills in what the photo hides.
- "support": "floor", "wall", "ceiling", "surface" (any raised top), or the label of another of your objects that it stands on.
- "facing": "camera", "away", "left" or "right": the nearest to where its front looks. Width runs across the front, depth from front to back.
- "floor_contacts": [[x, y], ...]: visible points where its outer bottom corners or feet touch what it stands on.
- "top_corners": [[x, y], ...]: visible corners at its very top.
- "shape": "box", "cylinder", "disc" (upright, as a round mirror), "seat", "car", "round" or "soft", if the label misleads. "aspect_ratio": width over height, if exact.
- "known_m": like expected_m, only for a real size that the person states as fact. It sets the scale of the whole photo.
A point is {"pixel": [x, y], "on": "surface" or "floor"}.

Programs are plain Python (math and statistics, no numpy). Each gets `image` and `objects` and assigns `final_result`. Tools give dicts, with lengths in metres. Pass an entry of `objects` wherever a tool takes an object or a point: measure(image, objects["sofa"])["height_m"].

- loc(image, object_prompt): Find objects. Gives one [left, top, right, bottom] box for each, best first, and none if it is absent.
- depth(image, bbox): The rough depth in metres at the middle of a box. measure''s camera_distance_m is better.
- vqa(image, question, bbox=None): Ask the language model a short question about the photo, or about one box in it. Costs a model call.
- measure(image, object): Fit an upright 3D box round a whole object, hidden parts included. Gives height_m, width_m (across its own front), depth_m, length_m (longest horizontal side), volume_m3, center_m [x right, y up from the floor, z ahead], bottom_m, top_m, yaw_deg, camera_distance_m, intervals (90% ranges), unseen (sides not in view) and assumed (sizes that rest on what is typical). Label and bbox are usually enough.
- camera(image): The photo''s focal_px, up (x right, y down, z ahead), pitch_deg (down), height_m above the floor, and the sources of each.
- point_3d(image, point): A pixel as a 3D point. Gives point_m [x right, y up from the floor, z ahead], height_m and camera_distance_m.
- distance(image, a, b): How far apart two objects or points are. Gives distance_m (between centres), gap_m (the clear space between them), horizontal_gap_m and vertical_gap_m.
- relation(image, a, b, viewpoint=''camera''): Where a is, relative to b. Gives the booleans left, right, above, below, in_front, behind, on (a rests on b), over (their footprints overlap) and closer (to the camera), and the offsets right_m, up_m and front_m.
- will_fit(image, item, between=None, space=None, side=''width'', space_side=None): Whether one length fits into another. Gives verdict (''fits'', ''does not fit'' or ''too close to call''), margin_m, needed_m, available_m and check (the one length to measure with a tape).

How to write:
- Whatever is true only of this photo (which object, pixels, hints) goes in `objects`. A program holds no pixels and no guesses, so that it can be used again on other photos.
- final_result is in the unit asked for, and for a choice is one of the options.
- A supposed size ("if the table were 2 m long, how tall is the chair?") is arithmetic, not known_m: 2 * chair height / table length.
- "How many X would I stack to reach Y" is a number, the unrounded ratio, unless whole items are asked for.
- "Closer" and "how far" mean the straight line to an object''s centre, unless the question says otherwise.
- For "will it fit" about a real space, use will_fit(...)["verdict"], as a choice of "fits", "does not fit" and "too close to call". If only yes or no will do, compare the two lengths.
- You see better than `loc` and `vqa`. Where nothing needs measuring (a colour, a plain count), give no programs: your estimate is then the answer. To count things that meet a 3D condition, list them all under one name in `objects`.

Learned tools, verified on earlier questions. Use one wherever it does the job:
- side_ratio(image, a: Object, b: Object, side: Literal[''height'', ''width'']=''height'') -> float: Computes one side of a over the same side of b.

The picture is 640 x 480 pixels, with ticks along its edges. Write one program, or up to 4 if the question can really be read or measured in different ways.
The person''s reference length already sets the scale.

Question: "How tall is the desk?"','Draft','{"size": [640, 480]}',NULL,NULL,NULL,NULL,1.79888850813685894011e+09,NULL);
CREATE TABLE embeddings (
            embedder TEXT NOT NULL,
            text TEXT NOT NULL,
            vector BLOB NOT NULL,
            PRIMARY KEY (embedder, text)
        );
INSERT INTO "embeddings" VALUES('sentence-transformers/all-MiniLM-L6-v2','what is ratio of height of X to height of X',X'0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000006297273F00000000000000008374DF3E00000000000000000000000083745F3E000000000000000083745F3E00000000000000000000000083745F3E0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000083745F3E000000000000000000000000000000008374DF3E000000000000000000000000000000000000000000000000');
INSERT INTO "embeddings" VALUES('sentence-transformers/all-MiniLM-L6-v2','what is ratio of width of X to width of X',X'0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000006297273F00000000000000008374DF3E00000000000000000000000083745F3E000000000000000083745F3E8374DF3E000000000000000083745F3E0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000083745F3E0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
INSERT INTO "embeddings" VALUES('sentence-transformers/all-MiniLM-L6-v2','Computes the width of a over the width of b.',X'000000000000003F00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000803E000000000000000000000000000000000000003F000000000000000000000000000000000000000000000000000000000000000000000000000000000000003F0000803E0000803E000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000803E000000000000000000000000');
INSERT INTO "embeddings" VALUES('sentence-transformers/all-MiniLM-L6-v2','Computes the height of a over the height of b.',X'000000000000003F00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000803E000000000000000000000000000000000000003F00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000803E0000803E000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003F00000000000000000000803E000000000000000000000000');
INSERT INTO "embeddings" VALUES('sentence-transformers/all-MiniLM-L6-v2','how tall is X',X'00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003F0000000000000000000000000000000000000000000000000000000000000000000000000000003F0000000000000000000000000000003F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003F000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            tool TEXT NOT NULL,
            arguments TEXT NOT NULL,
            pinned TEXT NOT NULL DEFAULT '{}',
            status TEXT NOT NULL,
            result TEXT,
            updated REAL NOT NULL
        );
INSERT INTO "jobs" VALUES('ja168873079','solve_spatial','{"image": "room.png", "question": "What is the ratio of the height of the cabinet to the height of the desk?"}','{"photo": {"digest": "2d4a98fa7fa53d6397ac87f71e71b3ee", "size": [640, 480], "full_size": [640, 480], "exif_focal_px": null, "accelerometer_up": null}, "known": {}, "recalled": null, "examples": []}','done','{"status": "done", "answer": 1.0, "answer_type": "number", "unit": null, "summary": "The answer is 1 (90% range 0.821 to 1.67), from measurement weighed against the eye.", "interval": [0.821, 1.669], "rests_on": "both", "reviewed": true, "reason": "", "by_eye": 1.0, "usage": {"model_calls": 2}, "measured": {"value": 1.459, "interval": [1.113, 1.862]}, "program": "final_result = measure(image, objects[\"a\"])[\"height_m\"] / measure(image, objects[\"b\"])[\"height_m\"]", "objects": {"a": {"label": "cabinet"}, "b": {"label": "desk"}}, "trace": ["measure(''cabinet'') -> height_m 1.092 [0.8804, 1.333], width_m 0.8936, depth_m 0.4592, unseen [''back''], assumed [''depth_m'']", "measure(''desk'') -> height_m 0.7483 [0.5882, 0.8954], width_m 1.299, depth_m 0.6525, unseen [''back'']"], "image_size": [640, 480], "pictures": ["/data/tvp/pictures/ja168873079-1.jpg"], "example_id": 1, "job_id": "ja168873079"}',1.79891924459388852122e+09);
INSERT INTO "jobs" VALUES('ja9d72681e5','camera','{"image": "room.png", "known": {"reference": {"label": "cabinet", "side": "height", "length_m": 2.2}, "pin": true}}','{"photo": {"digest": "2d4a98fa7fa53d6397ac87f71e71b3ee", "size": [640, 480], "full_size": [640, 480], "exif_focal_px": null, "accelerometer_up": null}, "known": {"reference": {"label": "cabinet", "side": "height", "length_m": 2.2}, "pin": true}}','done','{"status": "done", "answer": {"focal_px": 519.7, "height_m": 2.915, "pitch_deg": 14.3, "intervals": {"focal_px": [516.0, 523.8], "height_m": [2.521, 3.429], "pitch_deg": [14.03, 14.57]}, "up": [0.0195, -0.9688, -0.247], "principal_point_px": [320, 241], "image_size": [640, 480], "room_yaw_deg": 22.91, "sources": {"focal_px": "vanishing points", "up": "vanishing points and surfaces", "height_m": "the lowest level surface in view", "scale": "reference"}, "notes": []}, "summary": "The camera is 2.91 m (2.52 to 3.43) above the floor, with a focal length of 520 pixels.", "image_size": [640, 480], "pictures": [], "job_id": "ja9d72681e5"}',1.79891924459388852122e+09);
INSERT INTO "jobs" VALUES('j85cbc40794','solve_spatial','{"image": "room.png", "question": "How tall is the desk?"}','{"photo": {"digest": "2d4a98fa7fa53d6397ac87f71e71b3ee", "size": [640, 480], "full_size": [640, 480], "exif_focal_px": null, "accelerometer_up": null}, "known": {"reference": {"label": "cabinet", "side": "height", "length_m": 2.2}}, "recalled": null, "examples": []}','needs_reply','{"status": "needs_reply", "summary": "This step is for you, the AI model, not for the person: do not show it or ask them. Follow `prompt`, looking at the pictures, and call `reply` with this request_id and your text.", "request_id": "rdb91e66111", "prompt": "You answer a question about a photo by marking the objects in it and writing a small program that measures them. The program is then run, and the result comes back for review.\n\nReply with one JSON object and nothing else:\n{\"answer_type\": \"number\" | \"count\" | \"yes_no\" | \"choice\" | \"text\",\n \"unit\": the unit asked for, else that of a length in the question, else \"m\"; null for a ratio or a non-number,\n \"options\": for a choice, the allowed answers in the question''s words,\n \"estimate\": your own answer by eye, a bare value in that unit,\n \"reason\": optionally, one sentence for the person on how you read the question,\n \"objects\": {name: an object, a point, or a list of them},\n \"programs\": [Python source, ...]}\nIf the photo cannot answer it (the thing is not there, or it is not about what is visible), reply {\"unanswerable\": \"the reason, in one sentence\"}. A partly hidden object is no such case.\n\nAn object is {\"label\": plain noun phrase, \"bbox\": [left, top, right, bottom] tight round its visible part} with any of these hints. Leave out a hint that you are unsure of.\n- \"expected_m\": {\"width\", \"height\", \"depth\"}: your own estimate of its whole real size. Give it for every object that you measure: it fills in what the photo hides.\n- \"support\": \"floor\", \"wall\", \"ceiling\", \"surface\" (any raised top), or the label of another of your objects that it stands on.\n- \"facing\": \"camera\", \"away\", \"left\" or \"right\": the nearest to where its front looks. Width runs across the front, depth from front to back.\n- \"floor_contacts\": [[x, y], ...]: visible points where its outer bottom corners or feet touch what it stands on.\n- \"top_corners\": [[x, y], ...]: visible corners at its very top.\n- \"shape\": \"box\", \"cylinder\", \"disc\" (upright, as a round mirror), \"seat\", \"car\", \"round\" or \"soft\", if the label misleads. \"aspect_ratio\": width over height, if exact.\n- \"known_m\": like expected_m, only for a real size that the person states as fact. It sets the scale of the whole photo.\nA point is {\"pixel\": [x, y], \"on\": \"surface\" or \"floor\"}.\n\nPrograms are plain Python (math and statistics, no numpy). Each gets `image` and `objects` and assigns `final_result`. Tools give dicts, with lengths in metres. Pass an entry of `objects` wherever a tool takes an object or a point: measure(image, objects[\"sofa\"])[\"height_m\"].\n\n- loc(image, object_prompt): Find objects. Gives one [left, top, right, bottom] box for each, best first, and none if it is absent.\n- depth(image, bbox): The rough depth in metres at the middle of a box. measure''s camera_distance_m is better.\n- vqa(image, question, bbox=None): Ask the language model a short question about the photo, or about one box in it. Costs a model call.\n- measure(image, object): Fit an upright 3D box round a whole object, hidden parts included. Gives height_m, width_m (across its own front), depth_m, length_m (longest horizontal side), volume_m3, center_m [x right, y up from the floor, z ahead], bottom_m, top_m, yaw_deg, camera_distance_m, intervals (90% ranges), unseen (sides not in view) and assumed (sizes that rest on what is typical). Label and bbox are usually enough.\n- camera(image): The photo''s focal_px, up (x right, y down, z ahead), pitch_deg (down), height_m above the floor, and the sources of each.\n- point_3d(image, point): A pixel as a 3D point. Gives point_m [x right, y up from the floor, z ahead], height_m and camera_distance_m.\n- distance(image, a, b): How far apart two objects or points are. Gives distance_m (between centres), gap_m (the clear space between them), horizontal_gap_m and vertical_gap_m.\n- relation(image, a, b, viewpoint=''camera''): Where a is, relative to b. Gives the booleans left, right, above, below, in_front, behind, on (a rests on b), over (their footprints overlap) and closer (to the camera), and the offsets right_m, up_m and front_m.\n- will_fit(image, item, between=None, space=None, side=''width'', space_side=None): Whether one length fits into another. Gives verdict (''fits'', ''does not fit'' or ''too close to call''), margin_m, needed_m, available_m and check (the one length to measure with a tape).\n\nHow to write:\n- Whatever is true only of this photo (which object, pixels, hints) goes in `objects`. A program holds no pixels and no guesses, so that it can be used again on other photos.\n- final_result is in the unit asked for, and for a choice is one of the options.\n- A supposed size (\"if the table were 2 m long, how tall is the chair?\") is arithmetic, not known_m: 2 * chair height / table length.\n- \"How many X would I stack to reach Y\" is a number, the unrounded ratio, unless whole items are asked for.\n- \"Closer\" and \"how far\" mean the straight line to an object''s centre, unless the question says otherwise.\n- For \"will it fit\" about a real space, use will_fit(...)[\"verdict\"], as a choice of \"fits\", \"does not fit\" and \"too close to call\". If only yes or no will do, compare the two lengths.\n- You see better than `loc` and `vqa`. Where nothing needs measuring (a colour, a plain count), give no programs: your estimate is then the answer. To count things that meet a 3D condition, list them all under one name in `objects`.\n\nLearned tools, verified on earlier questions. Use one wherever it does the job:\n- side_ratio(image, a: Object, b: Object, side: Literal[''height'', ''width'']=''height'') -> float: Computes one side of a over the same side of b.\n\nThe picture is 640 x 480 pixels, with ticks along its edges. Write one program, or up to 4 if the question can really be read or measured in different ways.\nThe person''s reference length already sets the scale.\n\nQuestion: \"How tall is the desk?\"", "pictures": ["/data/tvp/pictures/rdb91e66111-1.jpg"], "job_id": "j85cbc40794"}',1.79891924459388852122e+09);
CREATE TABLE pins (photo TEXT PRIMARY KEY, known TEXT NOT NULL);
INSERT INTO "pins" VALUES('2d4a98fa7fa53d6397ac87f71e71b3ee','{"reference":{"label":"cabinet","side":"height","length_m":2.2}}');
CREATE TABLE surveys (photo TEXT PRIMARY KEY, survey TEXT NOT NULL);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX jobs_by_status ON jobs (status, updated);
COMMIT;
