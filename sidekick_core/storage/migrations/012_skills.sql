-- The skill that does an errand, and the values for its code: NAME = value, one a line.
ALTER TABLE errands ADD COLUMN skill TEXT NOT NULL DEFAULT '';
ALTER TABLE errands ADD COLUMN skill_values TEXT NOT NULL DEFAULT '';
